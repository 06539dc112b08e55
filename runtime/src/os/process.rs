//! The process: signals, `errno`, the environment, threads and exit.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address of this thread's `errno` is valid while the thread lives.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

/// Faulting in a large buffer page by page takes longer than filling it. Huge pages are worse still
/// in a virtual machine that hands its free ones back to the host. Linux before 5.14 ignores this.
pub fn fault_in(buffer: &mut [MaybeUninit<u8>]) {
    const LARGEST_PAGE: usize = 64 << 10;
    let offset = buffer.as_ptr().align_offset(LARGEST_PAGE);
    let aligned = buffer.get_mut(offset..).unwrap_or_default();
    let (start, size) = (
        aligned.as_mut_ptr(),
        aligned.len() / LARGEST_PAGE * LARGEST_PAGE,
    );
    if size > LARGEST_PAGE {
        // SAFETY: the range lies inside the buffer, and advice changes no contents.
        unsafe { libc::madvise(start.cast(), size, libc::MADV_POPULATE_WRITE) };
    }
}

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
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut()) };
    result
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

pub fn set_variable(name: &str, value: &str) {
    if let (Ok(name), Ok(value)) = (CString::new(name), CString::new(value)) {
        // SAFETY: only called while a module is being loaded, when the host's profile runtime
        // changes the environment as well.
        unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) };
    }
}

/// `handler` runs at exit, before all that were registered earlier, and never at a `dlclose`.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the core is never unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn at_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the core is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Starts a thread to which none of the program's signals is delivered.
pub fn spawn(work: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
    let mut all = signal_set(&[]);
    // SAFETY: the set is ours to write.
    unsafe { libc::sigfillset(&mut all) };
    with_blocked(&all, || {
        std::thread::Builder::new()
            .name("gpu-pgo".into())
            .spawn(work)
            .map(drop)
    })
}

/// Runs `work` on a thread of its own, and gives up on it at `deadline`. The GPU runtimes keep the
/// current device and the last error by thread, so the program's stay as they were.
pub fn run_aside<T: Send + 'static>(
    deadline: Instant,
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let shared = Arc::new((Mutex::new(None), Condvar::new()));
    let workers = shared.clone();
    spawn(Box::new(move || {
        let result = work();
        *crate::guest::lock(&workers.0) = Some(result);
        workers.1.notify_one();
    }))
    .ok()?;
    let limit = deadline.saturating_duration_since(Instant::now());
    let waited = (shared.1).wait_timeout_while(crate::guest::lock(&shared.0), limit, |result| {
        result.is_none()
    });
    waited.unwrap_or_else(PoisonError::into_inner).0.take()
}
