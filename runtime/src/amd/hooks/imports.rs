//! The route through the import slots of the libraries that call HSA.

use super::calls::{self, IMPORT};
use super::shut_down;
use crate::amd::bindings::hsa::abi::{HSA_STATUS_ERROR_NOT_INITIALIZED, Status};
use crate::amd::bindings::hsa::{Hsa, LIBRARY};
use crate::amd::life_cycle::{Event, HSA};
use crate::amd::source;
use crate::guest;
use crate::os::patch;

/// Patches every library that has been loaded so far, unless the table's hooks serve.
pub fn module_opened(is_first: bool) {
    if HSA.get().has_table() || Hsa::find(None).is_none() {
        return;
    }
    if is_first {
        // HSA came before every module, so it is torn down after them.
        HSA.apply(Event::TeardownGuarded);
    }
    let replacements = [
        (
            c"hsa_executable_freeze",
            calls::hsa_executable_freeze::<IMPORT> as *const (),
        ),
        (
            c"hsa_executable_destroy",
            calls::hsa_executable_destroy::<IMPORT> as _,
        ),
        (c"hsa_queue_create", calls::hsa_queue_create::<IMPORT> as _),
        (
            c"hsa_queue_destroy",
            calls::hsa_queue_destroy::<IMPORT> as _,
        ),
        (c"hsa_init", hsa_init as _),
        (c"hsa_shut_down", hsa_shut_down as _),
    ];
    let replacements = replacements.map(|(name, hook)| (name, hook.addr()));
    // SAFETY: each hook has the signature of the function named, and the core is never unloaded.
    unsafe { patch::imports(&|object| object.needs(LIBRARY), &replacements) };
    shut_down::guard_teardown();
}

/// Keeps drains away while the call may be starting HSA. The table needs no such hook: it is lent
/// late in the start, and until then HSA is unbound or closed.
unsafe extern "C" fn hsa_init() -> Status {
    let Some(hsa) = Hsa::bound() else {
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    };
    let is_start = !hsa.is_started();
    if is_start {
        HSA.apply(Event::StartBegan);
    }
    // SAFETY: it takes no argument, and the program asked for this call.
    let status = unsafe { (hsa.hsa_init)() };
    if is_start {
        HSA.apply(Event::StartEnded);
    }
    status
}

/// Drains before every shut-down, since this route cannot tell which is the last.
unsafe extern "C" fn hsa_shut_down() -> Status {
    let Some(hsa) = Hsa::bound() else {
        return HSA_STATUS_ERROR_NOT_INITIALIZED;
    };
    let has_closed = !HSA.get().has_table() && guest::enter(shut_down::drain_and_close).is_some();
    // SAFETY: it takes no argument, and the program asked for this call.
    let status = unsafe { (hsa.hsa_shut_down)() };
    if has_closed {
        if !hsa.is_started() {
            guest::enter(source::forget_everything);
        }
        HSA.apply(Event::Reopen);
    }
    status
}
