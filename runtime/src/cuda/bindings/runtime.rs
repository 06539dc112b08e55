//! The shared CUDA runtimes that may be calling the driver behind our back.
//!
//! A runtime looks up the driver's functions once, as it starts. If it gets our stand-ins then, it is
//! *watched*, and needs nothing more. One that runs without them is *late*.

use super::abi::{CuKernel, Device};
use super::runtime_abi::Functions;
use super::status::{Result, answer};
use crate::log::warning;
use crate::os::library::KeptLibrary;
use crate::os::loaded;
use once_cell::race::OnceBox;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// How the library's file name begins.
pub const LIBRARY: &str = "libcudart";

/// Each package of a Python program may bring its own.
const MOST: usize = 32;

static RUNTIMES: [OnceBox<Runtime>; MOST] = [const { OnceBox::new() }; MOST];

/// An address in each watched runtime, or 0. They are not kept loaded, so they are not in `RUNTIMES`.
static WATCHED: [AtomicUsize; MOST] = [const { AtomicUsize::new(0) }; MOST];

pub struct Runtime {
    /// Its place in `RUNTIMES`.
    pub number: usize,
    extent: Range<usize>,
    has_run: AtomicBool,
    library: KeptLibrary,
    functions: Functions,
}

/// The host function by which a runtime knows a kernel.
#[derive(Clone, Copy)]
pub struct Stub {
    pub runtime: &'static Runtime,
    pub address: usize,
}

/// Call when someone gets a stand-in from `dlsym`. A runtime's `name` lies in its own constants.
pub fn note_look_up(name: &CStr) {
    let address = name.as_ptr().addr();
    if loaded::any(&|object| object.is_named(LIBRARY) && object.holds(address)) {
        let takes = |place: &&AtomicUsize| {
            let earlier = place.compare_exchange(0, address, SeqCst, SeqCst);
            earlier.is_ok() || earlier == Err(address)
        };
        // One that finds no place is taken for late, and would be counted twice.
        if WATCHED.iter().find(takes).is_none() {
            WATCHED[address % MOST].store(address, SeqCst);
        }
    }
}

fn is_watched(extent: &Range<usize>) -> bool {
    let mut addresses = WATCHED.iter().map(|place| place.load(SeqCst));
    addresses.any(|address| extent.contains(&address))
}

impl Runtime {
    /// Binds the runtime that lies there, unless it is watched. The caller must hold none of our locks.
    pub fn unwatched(extent: Range<usize>) -> Option<&'static Self> {
        if is_watched(&extent) {
            return None;
        }
        for (number, place) in RUNTIMES.iter().enumerate() {
            let bind = || {
                let library = KeptLibrary::open(LIBRARY, Some(extent.start))?;
                Some(Box::new(Self {
                    number,
                    extent: extent.clone(),
                    has_run: AtomicBool::new(false),
                    functions: Functions::bind(&library).ok()?,
                    library,
                }))
            };
            let runtime = place.get_or_try_init(|| bind().ok_or(())).ok()?;
            if runtime.extent == extent {
                return Some(runtime);
            }
        }
        warning!("too many copies of the CUDA runtime are in use, so device counts may be lost");
        None
    }

    pub fn numbered(number: usize) -> Option<&'static Self> {
        RUNTIMES.get(number)?.get()
    }

    /// It becomes so if it starts after it was bound.
    pub fn is_watched(&self) -> bool {
        is_watched(&self.extent)
    }

    /// A call of it has succeeded while it was not watched.
    pub fn ran_unseen(&self) {
        self.has_run.store(true, SeqCst);
    }

    /// Only such a one may be asked for a kernel: any other would be started by the question.
    pub fn is_late(&self) -> bool {
        self.has_run.load(SeqCst)
    }

    /// Another runtime is passed over, as it has its own callers.
    pub fn imported_address_of(&self, name: &CStr) -> Option<usize> {
        (self.library).imported_address_of(name, |object| object.is_named(LIBRARY))
    }

    /// This thread's. It starts the runtime.
    pub fn current_device(&self) -> Result<Device> {
        // SAFETY: it only writes its answer.
        answer(|device| unsafe { (self.functions.cudaGetDevice)(device) })
    }
}

impl Stub {
    /// The kernel in the current context, which the runtime loads there if it has not yet. A failure
    /// becomes the thread's last error, so call this on one of ours.
    pub(super) fn function(self) -> Result<CuKernel> {
        let find = self.runtime.functions.cudaGetFuncBySymbol;
        // SAFETY: the address is only looked up, and the answer is ours to write.
        answer(|function| unsafe { find(function, self.address as _) })
    }
}
