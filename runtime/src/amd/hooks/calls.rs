//! The hooks on executables and queues, which do the same by either route.

use crate::amd::bindings::hsa::abi::{self, HSA_STATUS_SUCCESS, Handle, Status};
use crate::amd::bindings::hsa::{Agent, Executable, Hsa, JustFrozen, Queue};
use crate::amd::life_cycle::HSA;
use crate::amd::source::{self, queues, saved};
use crate::life_cycle::GpuUse;
use crate::{guest, triggers};
use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The values of a hook's `ROUTE`.
pub const TABLE: bool = true;
pub const IMPORT: bool = false;

/// Defines a hook for both routes, and the static in which `OnLoad` saves the table's old entry. The
/// body runs with `$hsa` bound and with `$next`, a closure that makes the real call.
macro_rules! hook {
    ($next_in_table:ident, fn $name:ident($($argument:ident: $type:ty),*) |$hsa:ident, $next:ident| $body:expr) => {
        pub static $next_in_table: AtomicUsize = AtomicUsize::new(0);

        pub unsafe extern "C" fn $name<const ROUTE: bool>($($argument: $type),*) -> Status {
            let Some($hsa) = Hsa::bound() else {
                return abi::HSA_STATUS_ERROR_NOT_INITIALIZED;
            };
            let next: unsafe extern "C" fn($($type),*) -> Status = match ROUTE {
                // SAFETY: `OnLoad` saved this function's entry in the table before it replaced it.
                TABLE => unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>($next_in_table.load(Ordering::Acquire)) },
                IMPORT => $hsa.$name,
            };
            // SAFETY: the real function gets its caller's arguments.
            let $next = || unsafe { next($($argument),*) };
            if ROUTE == IMPORT && HSA.get().has_table() { $next() } else { $body }
        }
    };
}

hook!(NEXT_FREEZE, fn hsa_executable_freeze(executable: Handle, options: *const c_char) |_hsa, next| {
    let status = next();
    guest::enter(|| triggers::gpu_in_use(GpuUse::HsaCodeLoaded));
    if status == HSA_STATUS_SUCCESS {
        // SAFETY: HSA has frozen it, and the result is dropped before the program learns so.
        guest::enter(|| saved::save(&unsafe { JustFrozen::new(executable) }));
    }
    status
});

hook!(NEXT_DESTROY, fn hsa_executable_destroy(executable: Handle) |hsa, next| {
    // SAFETY: `retire` only compares the handle until it has found it among HSA's.
    let doomed = unsafe { Executable::from_raw(executable) };
    let _no_drain = guest::enter(|| hsa.is_started().then(|| source::retire(hsa, doomed)));
    next()
});

hook!(
    NEXT_QUEUE_CREATE,
    fn hsa_queue_create(
        agent: Handle, size: u32, kind: u32, callback: usize, data: usize,
        private_size: u32, group_size: u32, queue: *mut *mut abi::Queue
    ) |hsa, next| {
        let status = next();
        if status == HSA_STATUS_SUCCESS {
            guest::enter(|| {
                // SAFETY: HSA has accepted the agent and stored the new queue. The hook below, or the
                // one on the last shut-down, drops our record of it before anything uses it stale.
                let (queue, agent) = unsafe { (Queue::new(hsa, *queue), Agent::from_raw(agent)) };
                queues::add(queue, agent);
                triggers::gpu_in_use(GpuUse::HsaQueueMade);
            });
        }
        status
    }
);

hook!(NEXT_QUEUE_DESTROY, fn hsa_queue_destroy(queue: *mut abi::Queue) |_hsa, next| {
    guest::enter(|| queues::remove(queue.addr()));
    next()
});
