//! The DMA engine: runs the packets of an SDMA queue.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::fault::Kind;
use super::{Queue, Stop};
use crate::address_space::{Access, AddressSpace, BadAddress};
use crate::sys;

const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
const CACHE_CONTROL: u8 = 17;

const COPY_LINEAR: u8 = 0;
const COPY_WINDOW: u8 = 4;
const POLL_EQUAL: u32 = 3;
const ATOMIC_ADD_64: u32 = 47;
const FILL_WORDS: u32 = 2;

/// The ring's words, from a packet's first.
struct Packet<'a> {
    queue: &'a Queue,
    position: u64,
}

impl Packet<'_> {
    fn word(&self, index: u64) -> u32 {
        let ring = &self.queue.ring;
        ring.u32((self.position + 4 * index) % ring.size())
            .load(Ordering::Relaxed)
    }

    fn bits(&self, index: u64, lowest: u32, width: u32) -> u32 {
        (self.word(index) >> lowest) & ((1 << width) - 1)
    }

    /// A count, which packets store less one.
    fn count(&self, index: u64, lowest: u32, width: u32) -> u64 {
        u64::from(self.bits(index, lowest, width)) + 1
    }

    fn pair(&self, index: u64) -> u64 {
        u64::from(self.word(index)) | u64::from(self.word(index + 1)) << 32
    }
}

impl From<BadAddress> for Stop {
    fn from(bad: BadAddress) -> Self {
        Kind::Memory(bad).because(format_args!("the DMA engine: {bad}"))
    }
}

/// Waits for the next packet, and runs it.
pub(super) fn step(queue: &Arc<Queue>) -> Result<(), Stop> {
    let position = queue.read_position();
    queue.wait_until(move |queue| queue.write_position() > position)?;
    let words = execute(queue, &Packet { queue, position })?;
    queue.advance_to(position + 4 * words);
    Ok(())
}

/// Returns the packet's length in words.
fn execute(queue: &Arc<Queue>, packet: &Packet) -> Result<u64, Stop> {
    let memory = &queue.gpu.memory;
    let target = |size| memory.structure(packet.pair(1), size, Access::Write);
    let [operation, variant, ..] = packet.word(0).to_le_bytes();
    Ok(match (operation, variant) {
        (NOP, _) => packet.count(0, 16, 14),
        (COPY, COPY_LINEAR) => {
            let size = packet.count(1, 0, 30);
            counted(queue, || {
                memory
                    .copy(packet.pair(5), packet.pair(3), size)
                    .map(|()| size)
            })?;
            7
        }
        (COPY, COPY_WINDOW) => {
            counted(queue, || copy_window(memory, packet))?;
            13
        }
        (FENCE, _) => {
            target(4)?.u32(0).store(packet.word(3), Ordering::Release);
            queue.services.watcher.look();
            4
        }
        (TRAP, _) => {
            queue.interrupt(packet.bits(1, 0, 28));
            2
        }
        // Polling a register flushes a cache, and there are none.
        (POLL, _) if packet.bits(0, 31, 1) == 0 => 6,
        (POLL, _) if packet.bits(0, 28, 3) == POLL_EQUAL => {
            let word = memory.structure(packet.pair(1), 4, Access::Read)?;
            let (reference, mask) = (packet.word(3), packet.word(4));
            queue.wait_until(move |_| word.u32(0).load(Ordering::Acquire) & mask == reference)?;
            6
        }
        (ATOMIC, _) if packet.bits(0, 25, 7) == ATOMIC_ADD_64 => {
            target(8)?
                .u64(0)
                .fetch_add(packet.pair(3), Ordering::SeqCst);
            queue.services.watcher.look();
            8
        }
        (FILL, _) if packet.bits(0, 30, 2) == FILL_WORDS => {
            counted(queue, || fill(memory, packet))?;
            5
        }
        (TIMESTAMP, _) => {
            target(8)?.u64(0).store(sys::now(), Ordering::Release);
            3
        }
        (CACHE_CONTROL, _) => 5,
        _ => {
            return Err(Kind::NotEmulated.because(format_args!(
                "unknown SDMA packet with header {:#010x}",
                packet.word(0)
            )));
        }
    })
}

/// Runs a transfer, which returns its size, and adds it to the statistics.
fn counted(
    queue: &Queue,
    transfer: impl FnOnce() -> Result<u64, BadAddress>,
) -> Result<(), BadAddress> {
    let statistics = &queue.gpu.statistics;
    let start_time = sys::now();
    statistics.dma_bytes.add(transfer()?);
    statistics.copies.add(1);
    statistics.copy_ns.add(sys::now() - start_time);
    Ok(())
}

/// Copies a box out of one three-dimensional array into another.
fn copy_window(memory: &AddressSpace, packet: &Packet) -> Result<u64, BadAddress> {
    let element_size = 1 << packet.bits(0, 29, 3);
    // Five words describe each array: its address, the box's corner, and the two pitches.
    let row_address = |array: u64, y: u64, z: u64| {
        let x = u64::from(packet.bits(array + 2, 0, 14));
        let y = y + u64::from(packet.bits(array + 2, 16, 14));
        let z = z + u64::from(packet.bits(array + 3, 0, 11));
        let element = x + y * packet.count(array + 3, 13, 19) + z * packet.count(array + 4, 0, 28);
        packet.pair(array).wrapping_add(element * element_size)
    };
    let row_size = packet.count(11, 0, 14) * element_size;
    let (rows, slices) = (packet.count(11, 16, 14), packet.count(12, 0, 11));
    for z in 0..slices {
        for y in 0..rows {
            memory.copy(row_address(6, y, z), row_address(1, y, z), row_size)?;
        }
    }
    Ok(row_size * rows * slices)
}

fn fill(memory: &AddressSpace, packet: &Packet) -> Result<u64, BadAddress> {
    let size = u64::from(packet.bits(4, 2, 28) + 1) * 4;
    let value = packet.word(3);
    let span = memory
        .structure(packet.pair(1), 4, Access::Write)
        .and(memory.up_to(packet.pair(1), size, Access::Write))?;
    if span.size() < size {
        return Err(BadAddress(packet.pair(1) + span.size(), Access::Write));
    }
    for offset in (0..size).step_by(4) {
        span.u32(offset).store(value, Ordering::Relaxed);
    }
    Ok(size)
}
