//! Reads from several code objects at once, through the GPUs' copy engines.

use super::abi::Hsa;
use super::copy;
use super::library::{Agent, checked};
use super::loader::{CodeObject, Loader};
use super::signal::Signal;
use crate::failure::{Result, failure};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(5);

pub struct Part {
    pub object: CodeObject,
    pub range: Range<u64>,
}

impl Part {
    pub fn size(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }
}

/// Returns `buffer` with the parts in it, one after another, or nothing if they were not copied in time.
pub fn read(
    loader: &Loader,
    parts: &[Part],
    mut buffer: Vec<u8>,
    patience: Duration,
) -> Result<Option<Vec<u8>>> {
    assert_eq!(buffer.len(), parts.iter().map(Part::size).sum());
    let hsa = loader.hsa();
    let cpu = hsa.cpu()?;
    let mut gpus = Vec::new();
    for part in parts {
        if !gpus.contains(&part.object.agent().0) {
            gpus.push(part.object.agent().0);
            // A copy engine bypasses the GPU's cache. This copy is a kernel, which ends by writing that out.
            copy::read(loader, &part.object, part.range.start, &mut [0])?;
        }
    }
    let (start, mut next) = (buffer.as_mut_ptr().cast(), null_mut());
    // SAFETY: the buffer stays allocated until it is unlocked, and `loader` keeps the agents' HSA running.
    checked("hsa_amd_memory_lock", unsafe {
        let (agents, count) = (gpus.as_mut_ptr(), gpus.len() as c_int);
        (hsa.hsa_amd_memory_lock)(start, buffer.len(), agents, count, &mut next)
    })?;

    let mut signals = Vec::with_capacity(parts.len());
    let submitted = parts.iter().try_for_each(|part| {
        // SAFETY: the locked buffer has room for every part, and is leaked unless all have arrived.
        signals.push(unsafe { submit(hsa, part, next, cpu) }?);
        next = next.wrapping_byte_add(part.size());
        Ok(())
    });
    let (deadline, mut pause) = (Instant::now() + patience, SHORTEST_PAUSE);
    while !signals.iter().rev().all(Signal::is_set) {
        if Instant::now() >= deadline {
            // The engine may get to them yet.
            std::mem::forget(buffer);
            for part in parts {
                copy::keep_loaded(hsa, &part.object);
            }
            return Ok(None);
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause + pause / 4);
    }
    let has_failed = signals.iter().any(Signal::tells_of_failure);
    for signal in signals {
        // SAFETY: the loop above has seen it set.
        unsafe { signal.destroy() };
    }
    // SAFETY: it was locked above, and no copy is left.
    let unlocked = unsafe { (hsa.hsa_amd_memory_unlock)(start) };
    if let Err(cause) = checked("hsa_amd_memory_unlock", unlocked) {
        std::mem::forget(buffer);
        return Err(cause);
    }
    match has_failed {
        true => Err(failure!("a copy engine reported an error")),
        false => submitted.map(|()| Some(buffer)),
    }
}

/// Each copy needs a signal of its own: without PCIe atomics, the engine cannot count a shared one down.
///
/// # Safety
/// The part's GPU must be able to read the part, and to write it at `to`, until the signal is set.
unsafe fn submit(hsa: &'static Hsa, part: &Part, to: *mut c_void, cpu: Agent) -> Result<Signal> {
    let (size, gpu) = (part.size(), part.object.agent().0);
    let from = part.object.pointer(part.range.start, size)?;
    let signal = Signal::new(hsa)?;
    // SAFETY: `from` lies in the code object, and the caller vouches for `to`.
    let status = unsafe {
        (hsa.hsa_amd_memory_async_copy)(to, cpu.0, from, gpu, size, 0, null(), signal.handle())
    };
    match checked("hsa_amd_memory_async_copy", status) {
        Ok(()) => Ok(signal),
        Err(cause) => {
            // SAFETY: HSA refused the copy, so no engine has the signal.
            unsafe { signal.destroy() };
            Err(cause)
        }
    }
}
