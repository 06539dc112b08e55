//! Lets the child of a process that never used a GPU collect for itself. Any other child stays
//! out, since `guest::enter` finds that it has another process id.

use crate::modules::{self, Registry};
use crate::os::process;
use crate::{drain, guest};
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;

thread_local! {
    /// The one lock that is used without a GPU runtime, held across the fork so that no other
    /// thread has it. `ManuallyDrop` keeps this usable during exit, when a thread-local that has a
    /// destructor panics.
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Registry>>>> = const { Cell::new(None) };
}

pub fn install() {
    process::at_fork(before, in_parent, in_child);
}

extern "C" fn before() {
    guest::enter(|| {
        if !drain::is_any_runtime_started() {
            HELD.set(Some(ManuallyDrop::new(modules::registry())));
        }
    });
}

/// Says whether `before` took the lock.
fn release() -> bool {
    HELD.take().map(ManuallyDrop::into_inner).is_some()
}

extern "C" fn in_parent() {
    release();
}

extern "C" fn in_child() {
    if release() {
        guest::claim_for_child();
    }
}
