//! Threads of our own, and locks.

use super::signals;
use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

thread_local! {
    /// Atomic, since a signal handler on the same thread reads it.
    static LOCKS_HELD: AtomicU32 = const { AtomicU32::new(0) };
}

/// A lock that its thread is known to hold.
pub struct Guard<'a, T> {
    guard: MutexGuard<'a, T>,
    /// Dropped last, so the count is never too low.
    _counted: Counted,
}

struct Counted;

impl Drop for Counted {
    fn drop(&mut self) {
        LOCKS_HELD.with(|count| count.fetch_sub(1, SeqCst));
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// Ignores poisoning: one caught panic must not stop every later drain.
pub fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    LOCKS_HELD.with(|count| count.fetch_add(1, SeqCst));
    Guard {
        guard: mutex.lock().unwrap_or_else(PoisonError::into_inner),
        _counted: Counted,
    }
}

/// Whether this thread holds a lock of ours, or is waiting for one.
pub fn holds_a_lock() -> bool {
    LOCKS_HELD.with(|count| count.load(SeqCst)) > 0
}

pub fn is_main_thread() -> bool {
    // SAFETY: the call takes no argument. glibc has no function for it before 2.30.
    unsafe { libc::syscall(libc::SYS_gettid) == std::process::id().into() }
}

type Work = Box<dyn FnOnce() + Send>;

/// Starts a thread to which none of the program's signals is delivered.
///
/// A thread of `std` would not do. It takes the dynamic loader's lock as it starts, and we may be
/// waiting for it inside `dlclose`.
pub fn spawn(work: Work) -> io::Result<()> {
    extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a C string, and `work` is the box that `spawn` gave up.
        let work = unsafe {
            libc::prctl(libc::PR_SET_NAME, c"gpu-pgo".as_ptr());
            Box::from_raw(work.cast::<Work>())
        };
        let _ = catch_unwind(AssertUnwindSafe(work));
        null_mut()
    }
    let (work, mut thread) = (Box::into_raw(Box::new(work)), MaybeUninit::uninit());
    // SAFETY: the box goes either to the new thread or, if there is none, back to us.
    signals::with_all_blocked(|| unsafe {
        match libc::pthread_create(thread.as_mut_ptr(), null(), run, work.cast()) {
            0 => {
                libc::pthread_detach(thread.assume_init());
                Ok(())
            }
            error => {
                drop(Box::from_raw(work));
                Err(io::Error::from_raw_os_error(error))
            }
        }
    })
}

/// Work on a thread of its own, which lets us give up on a call that has no time limit. The GPU
/// runtimes also keep the current device and the last error by thread, so the program's stay as they were.
pub struct Aside<T>(Arc<(Mutex<Option<T>>, Condvar)>);

impl<T: Send + 'static> Aside<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let shared = Arc::new((Mutex::new(None), Condvar::new()));
        let workers = shared.clone();
        spawn(Box::new(move || {
            let result = work();
            *lock(&workers.0) = Some(result);
            workers.1.notify_one();
        }))?;
        Ok(Self(shared))
    }

    /// The result, or else the work again, which goes on.
    pub fn finish_by(self, deadline: Instant) -> Result<T, Self> {
        let (result, is_done) = &*self.0;
        let limit = deadline.saturating_duration_since(Instant::now());
        // Not counted as held: a signal handler that interrupts the wait never needs this lock.
        let result = result.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = is_done.wait_timeout_while(result, limit, |result| result.is_none());
        let result = waited.unwrap_or_else(PoisonError::into_inner).0.take();
        result.ok_or(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn work_that_was_given_up_can_be_waited_for_again() {
        let (release, released) = std::sync::mpsc::channel();
        let work = Aside::start(move || released.recv().unwrap()).unwrap();
        let work = work.finish_by(Instant::now()).unwrap_err();
        release.send(7).unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        assert_eq!(work.finish_by(deadline).ok(), Some(7));
        assert!(!holds_a_lock());
    }
}
