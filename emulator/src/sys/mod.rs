//! Safe forms of the system calls that the emulator makes.
//!
//! rustix goes straight to the kernel, so these never come back through the functions that the
//! emulator replaces, and they leave the program's `errno` alone.
#![allow(unsafe_code)]

mod mappings;
mod pages;
mod thread;

use std::ffi::CStr;
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};

use rustix::fs::MemfdFlags;
use rustix::time::ClockId;

pub use mappings::mappings;
pub use pages::{Pages, Placement, Span};
pub use rustix::io::Errno;
pub use thread::Thread;

/// Sets the `errno` that the program sees.
pub fn set_errno(errno: Errno) {
    // SAFETY: this is the calling thread's own errno.
    unsafe { *libc::__errno_location() = errno.raw_os_error() };
}

/// What an open file is, whichever descriptor names it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(u64, u64);

impl FileId {
    /// Takes any number that the program passed as a descriptor.
    pub fn of(descriptor: RawFd) -> Result<Self, Errno> {
        if descriptor < 0 {
            return Err(Errno::BADF);
        }
        // SAFETY: the number is not -1, and `fstat` only fails if it is not open.
        let status = rustix::fs::fstat(unsafe { BorrowedFd::borrow_raw(descriptor) })?;
        Ok(Self(status.st_dev, status.st_ino))
    }
}

/// An empty file that is in no directory.
pub fn anonymous_file(name: &CStr) -> Result<OwnedFd, Errno> {
    rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)
}

/// One write with no lock, which is safe after a fork and during exit.
pub fn write_to_stderr(bytes: &[u8]) {
    let _ = rustix::io::write(rustix::stdio::stderr(), bytes);
}

/// The clock behind every timestamp, in nanoseconds.
pub fn now() -> u64 {
    let time = rustix::time::clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// All that are online, whichever of them this process may use.
pub fn processor_count() -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64
}

pub fn memory_size() -> u64 {
    let machine = rustix::system::sysinfo();
    machine.totalram * u64::from(machine.mem_unit)
}
