//! Keeps the program's signals and ours apart.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

fn signal_set(signals: &[libc::c_int]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn with_blocked<T>(signals: &libc::sigset_t, work: impl FnOnce() -> T) -> T {
    let mut before = signal_set(&[]);
    // SAFETY: both sets are initialised, and only this thread's mask changes.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before) };
    let result = work();
    // SAFETY: `before` holds the mask that the first call found.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut()) };
    result
}

pub(super) fn with_all_blocked<T>(work: impl FnOnce() -> T) -> T {
    let mut all = signal_set(&[]);
    // SAFETY: the set is ours to write.
    unsafe { libc::sigfillset(&mut all) };
    with_blocked(&all, work)
}

/// Lets a write to a closed pipe, or past the limit on file sizes, fail without ending the program.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    with_blocked(&signal_set(&SIGNALS), || {
        let mut programs_own = signal_set(&[]);
        // SAFETY: the set is ours to write.
        unsafe { libc::sigpending(&mut programs_own) };
        let result = write();
        let now = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // Takes back what the write raised, but not what was pending already.
        for signal in SIGNALS {
            // SAFETY: the sets and the time are initialised.
            unsafe {
                if libc::sigismember(&programs_own, signal) == 0 {
                    libc::sigtimedwait(&signal_set(&[signal]), null_mut(), &now);
                }
            }
        }
        result
    })
}
