//! The command processor: runs the packets of an AQL queue, one at a time.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gpu_pgo_isa::{Dispatch, Outcome, Supervisor};

use super::signal::Signal;
use super::{Queue, Stop};
use crate::abi::hsa::{
    self, BARRIER_AND, BARRIER_OR, FORMAT_BARRIER_VALUE, INVALID, KERNEL_DISPATCH, PACKET_BYTES,
    VENDOR_SPECIFIC,
};
use crate::sys;

/// No public header has this vendor format.
const FORMAT_PM4: u8 = 1;

type Packet = [u64; 8];

/// Waits for the next packet, and runs it.
pub(super) fn step(queue: &Arc<Queue>) -> Result<(), Stop> {
    let index = queue.read_position();
    let slot = index % (queue.ring.size() / PACKET_BYTES) * PACKET_BYTES;
    queue.wait_until(move |queue| {
        queue.write_position() > index
            && queue.ring.u32(slot).load(Ordering::Acquire) as u8 != INVALID
    })?;
    let packet: Packet = std::array::from_fn(|word| {
        queue
            .ring
            .u64(slot + 8 * word as u64)
            .load(Ordering::Relaxed)
    });
    let start_time = sys::now();
    let [kind, _, format, ..] = packet[0].to_le_bytes();
    match (kind, format) {
        (KERNEL_DISPATCH, _) => run_kernel(queue, &decode_dispatch(queue, &packet, slot, index))?,
        (BARRIER_AND | BARRIER_OR, _) => {
            wait_for_signals(queue, &packet[1..6], kind == BARRIER_AND)?
        }
        (VENDOR_SPECIFIC, FORMAT_BARRIER_VALUE) => wait_for_value(queue, &packet)?,
        // ROCr sends PM4 to flush the instruction cache, once for each code object that it loads.
        (VENDOR_SPECIFIC, FORMAT_PM4) => {
            queue.gpu.processor.invalidate_code();
            queue.gpu.copy_kernels.forget();
            queue.gpu.statistics.code_loads.add(1);
        }
        _ => {
            return Err(Stop::Fault(format!(
                "unknown AQL packet with header {:#010x}",
                packet[0] as u32
            )));
        }
    }
    let completion = Signal::find(queue, packet[7])?;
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
    Dispatch {
        workgroup_size: [
            (packet[0] >> 32) as u16,
            (packet[0] >> 48) as u16,
            packet[1] as u16,
        ],
        grid_size: [
            (packet[1] >> 32) as u32,
            packet[2] as u32,
            (packet[2] >> 32) as u32,
        ],
        private_segment_size: packet[3] as u32,
        group_segment_size: (packet[3] >> 32) as u32,
        kernel_object: packet[4],
        kernarg_address: packet[5],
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
        let due = sys::now() + queue.driver.settings.dispatch_delay.as_nanos() as u64;
        queue.wait_until(move |_| sys::now() >= due)?;
    }
    let start_time = sys::now();
    let wave_instructions = match gpu.processor.dispatch(dispatch, &gpu.memory, &**queue) {
        Ok(Outcome::Finished { wave_instructions }) => wave_instructions,
        Ok(Outcome::Cancelled) => return Err(Stop::Destroyed),
        Err(fault) => return Err(Stop::Fault(fault.to_string())),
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

fn wait_for_signals(queue: &Arc<Queue>, handles: &[u64], all: bool) -> Result<(), Stop> {
    let mut signals = Vec::new();
    for &handle in handles {
        signals.extend(Signal::find(queue, handle)?);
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
    let (reference, mask) = (packet[2] as i64, packet[3] as i64);
    let holds = match packet[4] as u32 {
        hsa::CONDITION_EQ => i64::eq,
        hsa::CONDITION_NE => i64::ne,
        hsa::CONDITION_LT => i64::lt,
        hsa::CONDITION_GTE => i64::ge,
        other => {
            return Err(Stop::Fault(format!(
                "unknown condition {other} in a barrier packet"
            )));
        }
    };
    match Signal::find(queue, packet[1])? {
        Some(signal) => queue.wait_until(move |_| holds(&(signal.value() & mask), &reference)),
        None => Ok(()),
    }
}

impl Supervisor for Queue {
    fn cancelled(&self) -> bool {
        self.is_destroyed()
    }

    fn interrupt(&self, event_id: u32) {
        Queue::interrupt(self, event_id);
    }
}
