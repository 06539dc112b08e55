//! The process: `errno`, stderr, the environment, exit and fork.

use super::signals::without_write_signals;
use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;

/// Runs `work`, and puts `errno` back as it was.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address of this thread's `errno` is valid while the thread lives.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: this is still the same thread.
    unsafe { *errno = saved };
    result
}

/// Goes straight to the descriptor: a lock around stderr could be left held by a fork.
pub fn write_stderr(text: &str) {
    // SAFETY: the pointer and the length are those of `text`.
    without_write_signals(|| unsafe { libc::write(2, text.as_ptr().cast(), text.len()) });
}

pub fn host_name() -> Vec<u8> {
    let mut names = MaybeUninit::<libc::utsname>::zeroed();
    // SAFETY: `uname` leaves C strings in the zeroed structure.
    unsafe {
        libc::uname(names.as_mut_ptr());
        CStr::from_ptr(names.assume_init_ref().nodename.as_ptr())
            .to_bytes()
            .to_vec()
    }
}

/// The real `_exit`, or what the program has put ahead of it.
pub fn exit_at_once(status: libc::c_int) -> ! {
    // SAFETY: it may be called at any time.
    unsafe { libc::_exit(status) }
}

/// Call this only while a module is being loaded. No caller can keep the program's other threads out
/// of the environment, but at that moment LLVM's host runtime changes it too, so we add no new risk.
pub fn set_variable(name: &str, value: &[u8]) {
    if let (Ok(name), Ok(value)) = (CString::new(name), CString::new(value)) {
        // SAFETY: both are C strings, which `setenv` copies. For other threads, see above.
        unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) };
    }
}

/// `handler` runs at exit, before all that were registered earlier, and never at a `dlclose`.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler lies in the core, which is never unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn at_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers lie in the core, which is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
