//! Copies to and from a code object, with a time limit.
//!
//! `hsa_memory_copy` runs a kernel and spins until that is done. On a GPU that has faulted, or that
//! other kernels fill, it may never be. So each copy is made on a thread that we can leave behind.

use super::abi::Hsa;
use super::library::{Agent, checked};
use super::loader::{CodeObject, Executable, Loader};
use crate::failure::{Result, failure};
use crate::os::memory::zeroed;
use crate::os::threads::{Aside, lock};
use crate::settings;
use std::ffi::c_void;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// A copy gets the time of `GPU_PGO_WAIT`, but at least this.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
/// A copy that is left behind needs a buffer of its own. Larger ones go in pieces of this size.
const PIECE_BYTES: usize = 1 << 20;

struct LeftBehind {
    copies: Vec<(Agent, Aside<Result<Vec<u8>>>)>,
    executables: Vec<Executable>,
}

static LEFT_BEHIND: Mutex<LeftBehind> = Mutex::new(LeftBehind {
    copies: Vec::new(),
    executables: Vec::new(),
});

#[derive(Clone, Copy)]
enum Direction {
    FromDevice,
    ToDevice,
}

pub fn read(loader: &Loader, object: &CodeObject, address: u64, buffer: &mut [u8]) -> Result<()> {
    for (piece, address) in buffer
        .chunks_mut(PIECE_BYTES)
        .zip((address..).step_by(PIECE_BYTES))
    {
        let own = zeroed(piece.len())?;
        piece.copy_from_slice(&copy(loader, object, address, own, Direction::FromDevice)?);
    }
    Ok(())
}

pub fn write(loader: &Loader, object: &CodeObject, address: u64, bytes: &[u8]) -> Result<()> {
    for (piece, address) in bytes
        .chunks(PIECE_BYTES)
        .zip((address..).step_by(PIECE_BYTES))
    {
        copy(loader, object, address, piece.to_vec(), Direction::ToDevice)?;
    }
    Ok(())
}

fn copy(
    loader: &Loader,
    object: &CodeObject,
    address: u64,
    mut bytes: Vec<u8>,
    direction: Direction,
) -> Result<Vec<u8>> {
    let hsa = loader.hsa();
    let device = object.pointer(address, bytes.len())?.addr();
    let work = Aside::start(move || {
        let (device, host) = (device as *mut c_void, bytes.as_mut_ptr().cast());
        let (to, from) = match direction {
            Direction::FromDevice => (host, device),
            Direction::ToDevice => (device, host),
        };
        // SAFETY: the bytes lie in the thread's own buffer and in the code object. `loader` keeps that
        // loaded while we wait, and `keep_loaded` afterwards.
        let status = unsafe { (hsa.hsa_memory_copy)(to, from, bytes.len()) };
        checked("hsa_memory_copy", status).map(|()| bytes)
    });
    let work = work.map_err(|error| failure!("cannot start a thread for a copy: {error}"))?;
    let patience = settings::get().wait.max(LEAST_PATIENCE);
    work.finish_by(Instant::now() + patience)
        .unwrap_or_else(|work| {
            lock(&LEFT_BEHIND).copies.push((object.agent(), work));
            keep_loaded(hsa, object);
            Err(failure!("a copy is not done after {patience:?}"))
        })
}

/// For a code object that a copy may yet touch. Were it unloaded, or HSA shut down, that would be a fault.
pub(super) fn keep_loaded(hsa: &Hsa, object: &CodeObject) {
    lock(&LEFT_BEHIND).executables.push(object.executable());
    // SAFETY: HSA is running, so this only counts one more user, who never leaves.
    unsafe { (hsa.hsa_init)() };
}

pub fn must_stay_loaded(executable: Executable) -> bool {
    lock(&LEFT_BEHIND).executables.contains(&executable)
}

/// Whether a copy that was left behind on this GPU is still not done. Another would fare no better.
pub fn is_stalled(agent: Agent) -> bool {
    let copies = &mut lock(&LEFT_BEHIND).copies;
    let unfinished =
        |(agent, work): (_, Aside<_>)| Some((agent, work.finish_by(Instant::now()).err()?));
    *copies = std::mem::take(copies)
        .into_iter()
        .filter_map(unfinished)
        .collect();
    copies.iter().any(|(stalled, _)| *stalled == agent)
}
