//! Threads of our own, and locks.

use super::signals;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// Ignores poisoning: one caught panic must not stop every later drain.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread to which none of the program's signals is delivered.
pub fn spawn(work: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
    signals::with_all_blocked(|| {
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
        *lock(&workers.0) = Some(result);
        workers.1.notify_one();
    }))
    .ok()?;
    let limit = deadline.saturating_duration_since(Instant::now());
    let waited = (shared.1).wait_timeout_while(lock(&shared.0), limit, |result| result.is_none());
    waited.unwrap_or_else(PoisonError::into_inner).0.take()
}
