//! The boundary that everything the program calls, directly or through a hook, has to cross.

use crate::log::warning;
use crate::os::{process, sanitizer, threads};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// The process that our state describes. A child that `fork`'s handlers have not run in, such as
/// one of `vfork`, may share our memory or find our locks held.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Set in a child forked from a process that had started a GPU runtime. It has neither that runtime's
/// threads nor its memory, and must leave the parent's GPUs alone.
static IS_BARRED_FROM_GPUS: AtomicBool = AtomicBool::new(false);

/// Why work was not done.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    OtherProcess,
    /// This thread holds a lock of ours, so it has come back in from a signal handler.
    Reentered,
    Panicked,
}

/// Claims our state for this process, and says whether it is the first to do so.
pub fn claim_first() -> bool {
    let order = Ordering::Relaxed;
    let is_first = OWNER
        .compare_exchange(0, std::process::id(), order, order)
        .is_ok();
    if is_first {
        panic::set_hook(Box::new(|panic| {
            warning!("internal error, please report it: {panic}")
        }));
    }
    is_first
}

/// Hands our state to a forked child.
pub fn claim_for_child(may_use_gpus: bool) {
    OWNER.store(std::process::id(), Ordering::Relaxed);
    IS_BARRED_FROM_GPUS.store(!may_use_gpus, Ordering::Relaxed);
}

pub fn is_owner() -> bool {
    OWNER.load(Ordering::Relaxed) == std::process::id()
}

pub fn may_use_gpus() -> bool {
    !IS_BARRED_FROM_GPUS.load(Ordering::Relaxed)
}

/// Runs `work`, which must ask [`may_use_gpus`] before it does. Neither a panic nor `errno` gets past.
pub fn try_enter<T>(work: impl FnOnce() -> T) -> Result<T, Refusal> {
    if !is_owner() {
        return Err(Refusal::OtherProcess);
    }
    process::keeping_errno(|| match threads::holds_a_lock() {
        true => Err(Refusal::Reentered),
        false => sanitizer::unchecked(|| panic::catch_unwind(AssertUnwindSafe(work)))
            .or(Err(Refusal::Panicked)),
    })
}

/// For a hook on a GPU runtime, which only passes its call on if this gives `None`.
pub fn enter<T>(work: impl FnOnce() -> T) -> Option<T> {
    may_use_gpus().then(|| try_enter(work).ok())?
}

/// For work that writes counts, and says whether it lost none. This says the same.
pub fn enter_to_write(work: impl FnOnce() -> bool) -> bool {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let outcome = try_enter(work);
    if outcome == Err(Refusal::Reentered) && !HAS_WARNED.swap(true, Ordering::Relaxed) {
        // `warning!` allocates, and the signal may have interrupted `malloc`.
        process::write_stderr(crate::log::fixed_warning!(
            "a signal handler has interrupted a drain and cannot run another; if it ends the program, the device counts that were not yet written are lost"
        ));
    }
    matches!(outcome, Ok(true) | Err(Refusal::OtherProcess))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::threads::lock;
    use std::sync::Mutex;

    #[test]
    fn a_panic_stops_at_the_boundary_as_a_failure_and_leaves_locks_usable() {
        claim_for_child(true);
        let counter = Mutex::new(1);
        let failing = || {
            let _held = lock(&counter);
            panic!("a fault of ours")
        };
        assert!(!enter_to_write(failing));
        assert_eq!(enter(|| *lock(&counter)), Some(1));
    }

    #[test]
    fn a_thread_that_holds_a_lock_is_not_let_in_again() {
        claim_for_child(true);
        let mutex = Mutex::new(());
        let held = lock(&mutex);
        assert_eq!(try_enter(|| ()), Err(Refusal::Reentered));
        drop(held);
        assert_eq!(try_enter(|| try_enter(|| ())), Ok(Ok(())));
    }
}
