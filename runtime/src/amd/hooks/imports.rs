//! The route through the callers of HSA, by their imports and by what `dlsym` gives them.

use super::calls::{self, IMPORT};
use super::shut_down;
use crate::amd::bindings::hsa::abi::{HSA_STATUS_ERROR_NOT_INITIALIZED, Status};
use crate::amd::bindings::hsa::{Hsa, Library};
use crate::amd::life_cycle::{Event, HSA};
use crate::amd::{copies, source};
use crate::guest;
use crate::os::patch::Redirect;
use std::ffi::CStr;

fn hooks() -> [(&'static CStr, usize); 9] {
    [
        (c"hsa_init", hsa_init as *const ()),
        (c"hsa_shut_down", hsa_shut_down as _),
        (
            c"hsa_executable_freeze",
            calls::hsa_executable_freeze::<IMPORT> as _,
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
        (
            c"hsa_amd_queue_create",
            calls::hsa_amd_queue_create::<IMPORT> as _,
        ),
        (
            c"hsa_amd_counted_queue_acquire",
            calls::hsa_amd_counted_queue_acquire::<IMPORT> as _,
        ),
        (
            c"hsa_amd_counted_queue_release",
            calls::hsa_amd_counted_queue_release::<IMPORT> as _,
        ),
    ]
    .map(|(name, hook)| (name, hook.addr()))
}

pub fn first_module_opened() {
    if Library::find(None).is_some() {
        // HSA came before every module, so it is torn down after them.
        HSA.apply(Event::TeardownGuarded);
    }
}

/// Looks for HSA, and gives the hooks for its callers, unless those in its table serve.
pub fn redirects() -> Vec<Redirect> {
    let Some(library) = Library::find(None) else {
        return Vec::new();
    };
    shut_down::guard_teardown();
    // With two copies, we cannot tell which one an import is meant for.
    if !copies::is_only(library) || HSA.get().has_table() {
        return Vec::new();
    }
    let known = hooks()
        .into_iter()
        .filter(|(name, _)| library.address_of(name).is_some());
    let redirect = |(name, function): (&CStr, _)| Redirect {
        name: name.into(),
        function,
        only_for: None,
    };
    known.map(redirect).collect()
}

/// The address to give a caller that asked for `name` and would have got `real`.
pub fn intercept(name: &CStr, real: usize) -> usize {
    let is_hsas = || Library::bound().and_then(|library| library.address_of(name)) == Some(real);
    let hook = hooks()
        .into_iter()
        .find(|&(hooked, _)| hooked == name && is_hsas());
    hook.map_or(real, |(_, hook)| hook)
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
