//! The boundary that everything the program calls, directly or through a hook, has to cross.

use crate::log::warning;
use crate::os::process;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU32, Ordering};

/// The process that our state describes. A child forked from one that had started a GPU runtime
/// has neither that runtime's threads nor its memory, and must leave the parent's files alone.
static OWNER: AtomicU32 = AtomicU32::new(0);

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

/// Hands our state to a forked child that may collect for itself.
pub fn claim_for_child() {
    OWNER.store(std::process::id(), Ordering::Relaxed);
}

/// Runs `work`, unless this is a child that must stay out. Neither a panic nor `errno` gets past.
pub fn enter<T>(work: impl FnOnce() -> T) -> Option<T> {
    if OWNER.load(Ordering::Relaxed) != std::process::id() {
        return None;
    }
    process::keeping_errno(|| panic::catch_unwind(AssertUnwindSafe(work)).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::threads::lock;
    use std::sync::Mutex;

    #[test]
    fn a_panic_stops_at_the_boundary_and_leaves_locks_usable() {
        claim_for_child();
        let counter = Mutex::new(1);
        let failing = || {
            let _held = lock(&counter);
            panic!("a fault of ours")
        };
        assert_eq!(enter::<()>(failing), None);
        assert_eq!(enter(|| *lock(&counter)), Some(1));
    }
}
