//! The command processor: runs the packets of an AQL queue, one at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use byteorder::{ByteOrder, LittleEndian};
use gpu_pgo_isa::{Dispatch, Outcome, Supervisor};

use super::fault::Kind;
use super::signal::Signal;
use super::{Queue, Stop};
use crate::abi::hsa::{
    self, BARRIER_AND, BARRIER_OR, FORMAT_BARRIER_VALUE, INVALID, KERNEL_DISPATCH, PACKET_BYTES,
    VENDOR_SPECIFIC,
};
use crate::abi::kfd;
use crate::sys;

/// The vendor packet that carries commands in the hardware's own language, PM4. No public header has it.
const FORMAT_PM4: u8 = 1;

type Packet = [u8; PACKET_BYTES as usize];

/// Waits for the next packet, and runs it.
pub(super) fn step(queue: &Arc<Queue>) -> Result<(), Stop> {
    let index = queue.read_position();
    let slot = index % (queue.ring.size() / PACKET_BYTES) * PACKET_BYTES;
    queue.wait_until(move |queue| {
        queue.write_position() > index
            && queue.ring.u32(slot).load(Ordering::Acquire) as u8 != INVALID
    })?;
    let mut packet: Packet = [0; _];
    for (bytes, offset) in packet.chunks_mut(8).zip((slot..).step_by(8)) {
        LittleEndian::write_u64(bytes, queue.ring.u64(offset).load(Ordering::Relaxed));
    }
    let start_time = sys::now();
    let (kind, format) = (packet[0], packet[hsa::PACKET_FORMAT]);
    match (kind, format) {
        (KERNEL_DISPATCH, _) => run_kernel(queue, &decode_dispatch(queue, &packet, slot, index))?,
        (BARRIER_AND | BARRIER_OR, _) => wait_for_signals(queue, &packet, kind == BARRIER_AND)?,
        (VENDOR_SPECIFIC, FORMAT_BARRIER_VALUE) => wait_for_value(queue, &packet)?,
        // ROCr sends PM4 to flush the instruction cache, once for each code object that it loads.
        (VENDOR_SPECIFIC, FORMAT_PM4) => {
            queue.gpu.processor.invalidate_code();
            queue.gpu.copy_kernels.forget();
            queue.gpu.statistics.code_loads.add(1);
        }
        _ => {
            // HSA fixes the types of packets, but AMD keeps adding formats to the vendor's type.
            let fault = match kind {
                VENDOR_SPECIFIC => Kind::NotEmulated,
                _ => Kind::Exception(kfd::EXCEPTION_PACKET),
            };
            let header = LittleEndian::read_u32(&packet);
            return Err(fault.because(format_args!(
                "unknown AQL packet with header {header:#010x}"
            )));
        }
    }
    let completion = Signal::find(
        queue,
        LittleEndian::read_u64(&packet[hsa::PACKET_COMPLETION..]),
    )?;
    queue
        .ring
        .u32(slot)
        .store(INVALID.into(), Ordering::Relaxed);
    queue.advance_to(index + 1);
    if let Some(signal) = completion {
        signal.complete(queue, start_time);
    }
    Ok(())
}

fn decode_dispatch(queue: &Queue, packet: &Packet, slot: u64, index: u64) -> Dispatch {
    let (mut workgroup_size, mut grid_size) = ([0; 3], [0; 3]);
    LittleEndian::read_u16_into(
        &packet[hsa::DISPATCH_WORKGROUP_SIZE..][..6],
        &mut workgroup_size,
    );
    LittleEndian::read_u32_into(&packet[hsa::DISPATCH_GRID_SIZE..][..12], &mut grid_size);
    Dispatch {
        workgroup_size,
        grid_size,
        private_segment_size: LittleEndian::read_u32(&packet[hsa::DISPATCH_PRIVATE_SIZE..]),
        group_segment_size: LittleEndian::read_u32(&packet[hsa::DISPATCH_GROUP_SIZE..]),
        kernel_object: LittleEndian::read_u64(&packet[hsa::DISPATCH_KERNEL..]),
        kernarg_address: LittleEndian::read_u64(&packet[hsa::DISPATCH_ARGUMENTS..]),
        packet_address: queue.layout.ring + slot,
        queue_address: queue.layout.write_pointer - hsa::QUEUE_WRITE_POINTER,
        dispatch_id: index,
    }
}

fn run_kernel(queue: &Arc<Queue>, dispatch: &Dispatch) -> Result<(), Stop> {
    let gpu = queue.gpu;
    let is_copy = gpu
        .copy_kernels
        .contains(dispatch.kernel_object, &gpu.memory);
    if !is_copy {
        gpu.statistics.kernels.add(1);
        let due = sys::now() + queue.services.dispatch_delay.as_nanos() as u64;
        queue.wait_until(move |_| sys::now() >= due)?;
    }
    let start_time = sys::now();
    let wave_instructions = match gpu.processor.dispatch(dispatch, &gpu.memory, &**queue) {
        Ok(Outcome::Finished {
            wave_instructions, ..
        }) => wave_instructions,
        Ok(Outcome::Cancelled) => return Err(Stop::Halted),
        Err(fault) => return Err(Kind::of_kernel(&fault.cause).because(fault)),
    };
    let elapsed = sys::now() - start_time;
    if is_copy {
        gpu.statistics.copies.add(1);
        gpu.statistics.copy_ns.add(elapsed);
    } else {
        gpu.statistics.wave_instructions.add(wave_instructions);
        gpu.statistics.kernel_ns.add(elapsed);
    }
    Ok(())
}

fn wait_for_signals(queue: &Arc<Queue>, packet: &Packet, all: bool) -> Result<(), Stop> {
    let mut signals = Vec::new();
    for handle in packet[hsa::BARRIER_SIGNALS..]
        .chunks(8)
        .take(hsa::BARRIER_SIGNAL_COUNT)
    {
        signals.extend(Signal::find(queue, LittleEndian::read_u64(handle))?);
    }
    if all {
        return signals
            .into_iter()
            .try_for_each(|signal| queue.wait_until(move |_| signal.value() == 0));
    }
    queue
        .wait_until(move |_| signals.is_empty() || signals.iter().any(|signal| signal.value() == 0))
}

fn wait_for_value(queue: &Arc<Queue>, packet: &Packet) -> Result<(), Stop> {
    let reference = LittleEndian::read_i64(&packet[hsa::BARRIER_VALUE_REFERENCE..]);
    let mask = LittleEndian::read_i64(&packet[hsa::BARRIER_VALUE_MASK..]);
    let holds = match LittleEndian::read_u32(&packet[hsa::BARRIER_VALUE_CONDITION..]) {
        hsa::CONDITION_EQ => i64::eq,
        hsa::CONDITION_NE => i64::ne,
        hsa::CONDITION_LT => i64::lt,
        hsa::CONDITION_GTE => i64::ge,
        other => {
            return Err(Kind::NotEmulated.because(format_args!(
                "unknown condition {other} in a barrier packet"
            )));
        }
    };
    let handle = LittleEndian::read_u64(&packet[hsa::BARRIER_VALUE_SIGNAL..]);
    match Signal::find(queue, handle)? {
        Some(signal) => queue.wait_until(move |_| holds(&(signal.value() & mask), &reference)),
        None => Ok(()),
    }
}

impl Supervisor for Queue {
    fn cancelled(&self) -> bool {
        self.is_halted()
    }

    fn interrupt(&self, event_id: u32) {
        Queue::interrupt(self, event_id);
    }
}
