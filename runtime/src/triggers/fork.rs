//! Hands our state to a forked child. It may use GPUs only if its parent never has.

use crate::modules::{self, Registry};
use crate::os::process;
use crate::os::threads::Guard;
use crate::{drain, guest, run_log};
use std::cell::Cell;
use std::mem::ManuallyDrop;

struct Forking {
    /// The one lock that is used without a GPU runtime, held across the fork so that no other thread has it.
    registry: Guard<'static, Registry>,
    child_may_use_gpus: bool,
}

thread_local! {
    /// `ManuallyDrop` keeps this usable during exit, when a thread-local that has a destructor panics.
    static FORKING: Cell<Option<ManuallyDrop<Forking>>> = const { Cell::new(None) };
}

pub fn install() {
    process::at_fork(before, in_parent, in_child);
}

extern "C" fn before() {
    let _ = guest::try_enter(|| {
        let child_may_use_gpus = guest::may_use_gpus() && !drain::is_any_runtime_started();
        FORKING.set(Some(ManuallyDrop::new(Forking {
            registry: modules::registry(),
            child_may_use_gpus,
        })));
    });
}

fn take() -> Option<Forking> {
    FORKING.take().map(ManuallyDrop::into_inner)
}

extern "C" fn in_parent() {
    take();
}

extern "C" fn in_child() {
    let Some(forking) = take() else {
        return;
    };
    guest::claim_for_child(forking.child_may_use_gpus);
    drop(forking.registry);
    if run_log::folder().is_some() {
        let _ = guest::try_enter(modules::host_counts_inherited);
    }
}
