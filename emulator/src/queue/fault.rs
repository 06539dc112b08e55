//! What follows a fault, as in Linux: queues stop, and the program's ROCm is told. Whether the program
//! ends is then up to ROCm.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use gpu_pgo_isa::Cause;

use super::{Queue, Stop};
use crate::abi::kfd;
use crate::address_space::{Access, BadAddress};
use crate::buffer::PAGE_BYTES;
use crate::events::MemoryFault;
use crate::sys::{Errno, Pages, Span};
use crate::{report, topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Stops all of the process's queues on this GPU, for good.
    Memory(BadAddress),
    /// Stops this queue alone. The number is one of the driver's `EXCEPTION_` bits.
    Exception(u64),
    /// No fault of the program's: a GPU might well go on.
    NotEmulated,
}

impl Kind {
    pub fn of_kernel(cause: &Cause) -> Self {
        match *cause {
            Cause::BadAddress { address, write } if fits_page_tables(address) => {
                let access = if write { Access::Write } else { Access::Read };
                Self::Memory(BadAddress(address, access))
            }
            // A wave is refused these before any page is looked up.
            Cause::BadAddress { .. }
            | Cause::MisalignedAtomic { .. }
            | Cause::StackOverflow { .. } => Self::Exception(kfd::EXCEPTION_APERTURE),
            Cause::Trap(_) => Self::Exception(kfd::EXCEPTION_TRAP),
            Cause::WorkgroupSize { .. } => Self::Exception(kfd::EXCEPTION_WORKGROUP_SIZE),
            Cause::LdsSize { .. } => Self::Exception(kfd::EXCEPTION_LDS_SIZE),
            Cause::UnknownInstruction | Cause::Unsupported(_) => Self::NotEmulated,
        }
    }

    pub fn because(self, what: impl Display) -> Stop {
        Stop::Fault(self, what.to_string())
    }
}

/// Page tables cover 48 bits, at the bottom and at the top of the addresses.
fn fits_page_tables(address: u64) -> bool {
    matches!(address as i64 >> 47, 0 | -1)
}

/// The line comes first, because ROCm may end the program as soon as it is told.
pub(super) fn raise(queue: &Queue, kind: Kind, what: &str) {
    let gpu = queue.gpu;
    let line = format!("GPU {} ({}): {what}", gpu.index, gpu.chip.name);
    match kind {
        Kind::Memory(bad) => {
            if !gpu.faulted.swap(true, Ordering::AcqRel) {
                report::warn(line);
                signal_memory_fault(queue, bad);
            }
        }
        Kind::Exception(bit) => {
            report::warn(line);
            // Like the driver, this tells nobody if the queue names no place for errors.
            let _ = signal_exception(queue, bit);
        }
        Kind::NotEmulated => report::fatal(line),
    }
}

fn signal_memory_fault(queue: &Queue, BadAddress(address, access): BadAddress) {
    let buffer = queue.gpu.memory.buffer_at(address);
    queue.services.watcher.look();
    queue.services.events.set_memory_events(MemoryFault {
        gpu_id: topology::gpu_id(queue.gpu.index),
        page: address - address % PAGE_BYTES,
        read_only: access == Access::Write && buffer.is_some_and(|buffer| !buffer.writable),
    });
}

/// The header of the queue's save area names a word for errors, and the event that goes with it.
fn signal_exception(queue: &Queue, bit: u64) -> Result<(), Errno> {
    let header = program_memory(queue.layout.save_area, kfd::SAVE_AREA_HEADER_BYTES)?;
    let errors = header.u64(kfd::SAVE_AREA_ERRORS).load(Ordering::Relaxed);
    let event_id = header.u32(kfd::SAVE_AREA_EVENT).load(Ordering::Relaxed);
    program_memory(errors, 8)?
        .u64(0)
        .fetch_or(bit, Ordering::SeqCst);
    queue.services.events.set(event_id)
}

/// The driver reaches these through the CPU's addresses, not the GPU's.
fn program_memory(address: u64, size: u64) -> Result<Span, Errno> {
    let start = address % PAGE_BYTES;
    let pages = Pages::of_program(address - start, start + size)?;
    Span::new(pages.into(), start, size)
        .filter(|_| start.is_multiple_of(8))
        .ok_or(Errno::FAULT)
}
