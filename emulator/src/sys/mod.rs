//! Safe forms of the system calls that the emulator makes.
#![allow(unsafe_code)]

mod mappings;
mod pages;
mod thread;

use std::ffi::{CStr, c_int};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{FromRawFd, RawFd};

pub use mappings::mappings;
pub use pages::{Pages, Placement, Span};
pub use thread::Thread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub c_int);

impl Errno {
    pub const INVALID: Self = Self(libc::EINVAL);
    pub const NO_MEMORY: Self = Self(libc::ENOMEM);

    pub fn last() -> Self {
        io::Error::last_os_error().into()
    }

    pub fn set(self) {
        // SAFETY: this is the calling thread's own errno.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        Self(error.raw_os_error().unwrap_or(libc::EIO))
    }
}

/// What an open file is, whichever descriptor names it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(descriptor: RawFd) -> Option<Self> {
        let mut status = MaybeUninit::<libc::stat>::uninit();
        // SAFETY: the call fills `status` when it succeeds.
        let status = unsafe {
            if libc::fstat(descriptor, status.as_mut_ptr()) != 0 {
                return None;
            }
            status.assume_init()
        };
        Some(Self(status.st_dev, status.st_ino))
    }
}

/// An empty file that is in no directory.
pub fn anonymous_file(name: &CStr) -> Result<File, Errno> {
    // SAFETY: `name` is a C string.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(Errno::last());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor as RawFd) })
}

/// One write with no lock, which is safe after a fork and during exit.
pub fn write_to_stderr(bytes: &[u8]) {
    // SAFETY: the pointer and length are those of a slice.
    unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
}

/// The clock behind every timestamp, in nanoseconds.
pub fn now() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn processor_count() -> u64 {
    configuration(libc::_SC_NPROCESSORS_ONLN)
}

pub fn memory_size() -> u64 {
    configuration(libc::_SC_PHYS_PAGES) * configuration(libc::_SC_PAGESIZE)
}

fn configuration(name: c_int) -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(name) }.max(1) as u64
}
