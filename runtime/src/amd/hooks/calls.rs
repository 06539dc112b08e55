//! The hooks on executables and queues, which do the same by either route.

use crate::amd::bindings::hsa::abi::{self, HSA_STATUS_SUCCESS, Handle, Status};
use crate::amd::bindings::hsa::later_abi::{COMPUTE_ENGINE, DESCRIPTOR_VERSION, QueueDescriptor};
use crate::amd::bindings::hsa::{Agent, Executable, Hsa, JustFrozen, Library, Queue, faults};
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
/// real function is among the library's `$functions`. The body runs with `$hsa` bound and with `$next`, a closure that makes the real call.
macro_rules! hook {
    ($next_in_table:ident, $functions:ident, fn $name:ident($($argument:ident: $type:ty),*) |$hsa:ident, $next:ident| $body:expr) => {
        pub static $next_in_table: AtomicUsize = AtomicUsize::new(0);

        pub unsafe extern "C" fn $name<const ROUTE: bool>($($argument: $type),*) -> Status {
            let Some(library) = Library::bound() else {
                return abi::HSA_STATUS_ERROR_NOT_INITIALIZED;
            };
            let $hsa = &library.hsa;
            let next: unsafe extern "C" fn($($type),*) -> Status = match ROUTE {
                // SAFETY: `OnLoad` saved this function's entry in the table before it replaced it.
                TABLE => unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> Status>($next_in_table.load(Ordering::Acquire)) },
                IMPORT => library.$functions.$name,
            };
            // SAFETY: the real function gets its caller's arguments.
            let $next = || unsafe { next($($argument),*) };
            if ROUTE == IMPORT && HSA.get().has_table() { $next() } else { $body }
        }
    };
}

hook!(NEXT_FREEZE, hsa, fn hsa_executable_freeze(executable: Handle, options: *const c_char) |hsa, next| {
    let status = next();
    guest::enter(|| triggers::gpu_in_use(GpuUse::HsaCodeLoaded));
    if status == HSA_STATUS_SUCCESS {
        guest::enter(|| faults::watch(hsa));
        // SAFETY: HSA has frozen it, and the result is dropped before the program learns so.
        guest::enter(|| saved::save(&unsafe { JustFrozen::new(executable) }));
    }
    status
});

hook!(NEXT_DESTROY, hsa, fn hsa_executable_destroy(executable: Handle) |hsa, next| {
    // SAFETY: `retire` only compares the handle until it has found it among HSA's.
    let doomed = unsafe { Executable::from_raw(executable) };
    match guest::enter(|| hsa.is_started().then(|| source::retire(hsa, doomed))).flatten() {
        Some(retired) if retired.must_stay_loaded => HSA_STATUS_SUCCESS,
        _no_drain => next(),
    }
});

/// # Safety
/// HSA must just have made `queue` on `agent`. The hooks on its destruction, or the one on the last
/// shut-down, drop our record of it before anything uses it stale.
unsafe fn made(hsa: &'static Hsa, agent: Handle, kind: u32, queue: *mut abi::Queue) {
    // SAFETY: by this function's contract, both are HSA's.
    let (queue, agent) = unsafe { (Queue::new(hsa, queue), Agent::from_raw(agent)) };
    guest::enter(|| {
        if hsa.is_gpu(agent) {
            queues::add(queue, agent, kind);
            triggers::gpu_in_use(GpuUse::HsaQueueMade);
        }
    });
}

hook!(
    NEXT_QUEUE_CREATE, hsa,
    fn hsa_queue_create(
        agent: Handle, size: u32, kind: u32, callback: usize, data: usize,
        private_size: u32, group_size: u32, queue: *mut *mut abi::Queue
    ) |hsa, next| {
        let status = next();
        if status == HSA_STATUS_SUCCESS {
            // SAFETY: HSA has accepted the agent and stored the new queue.
            unsafe { made(hsa, agent, kind, *queue) };
        }
        status
    }
);

hook!(
    NEXT_QUEUES_CREATE, later,
    fn hsa_amd_queue_create(agent: Handle, descriptors: *mut QueueDescriptor, count: u32) |hsa, next| {
        // A call can fail in part, and one that is refused outright leaves the caller's old values.
        // So a queue is new if the call succeeded, or changed its field.
        // SAFETY: the caller passes that many descriptors. Those of another version may have another size.
        let queues = || unsafe {
            let known = (0..count as usize).take_while(|_| !descriptors.is_null());
            let known = known.map(|index| &*descriptors.add(index));
            let known = known.take_while(|descriptor| descriptor.version == DESCRIPTOR_VERSION);
            Vec::from_iter(known.map(|known| (known.queue, known.engine, known.kind)))
        };
        let before = queues();
        let status = next();
        for ((queue, engine, kind), (old, ..)) in queues().into_iter().zip(before) {
            let is_new = !queue.is_null() && (status == HSA_STATUS_SUCCESS || queue != old);
            if is_new && engine == COMPUTE_ENGINE {
                // SAFETY: HSA has stored that queue, which it made on the agent.
                unsafe { made(hsa, agent, kind, queue) };
            }
        }
        status
    }
);

hook!(
    NEXT_QUEUE_ACQUIRE, later,
    fn hsa_amd_counted_queue_acquire(
        agent: Handle, kind: u32, priority: u32, callback: usize, data: usize, flags: u64,
        queue: *mut *mut abi::Queue
    ) |hsa, next| {
        let status = next();
        if status == HSA_STATUS_SUCCESS {
            // SAFETY: HSA has accepted the agent and stored a queue.
            unsafe { made(hsa, agent, kind, *queue) };
        }
        status
    }
);

hook!(NEXT_QUEUE_DESTROY, hsa, fn hsa_queue_destroy(queue: *mut abi::Queue) |_hsa, next| {
    guest::enter(|| queues::remove(queue.addr()));
    next()
});

hook!(NEXT_QUEUE_RELEASE, later, fn hsa_amd_counted_queue_release(queue: *mut abi::Queue) |_hsa, next| {
    guest::enter(|| queues::remove(queue.addr()));
    next()
});
