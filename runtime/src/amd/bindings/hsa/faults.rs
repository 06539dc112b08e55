//! Which GPUs have faulted. Linux then stops all of the process's queues there, for good. HIP 7
//! lives on, but whatever waits for such a GPU waits for ever.

use super::abi::*;
use super::library::{Agent, checked};
use crate::log::note;
use crate::os::threads::lock;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_WATCHING: AtomicBool = AtomicBool::new(false);
static FAULTED: Mutex<Vec<Agent>> = Mutex::new(Vec::new());

/// Has a running HSA tell us of faults from now on. One that we miss costs the time limit of a copy.
pub fn watch(hsa: &Hsa) {
    if !IS_WATCHING.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler has the right signature, and is never unloaded.
        let status =
            unsafe { (hsa.hsa_amd_register_system_event_handler)(on_event, std::ptr::null_mut()) };
        if let Err(cause) = checked("hsa_amd_register_system_event_handler", status) {
            note!("Cannot watch for GPU faults: {cause}");
        }
    }
}

unsafe extern "C" fn on_event(event: *const Event, _: *mut c_void) -> Status {
    // SAFETY: HSA passes a whole event, and these two kinds have an agent.
    unsafe {
        if let HSA_AMD_GPU_MEMORY_FAULT_EVENT | HSA_AMD_GPU_HW_EXCEPTION_EVENT = (*event).event_type
        {
            lock(&FAULTED).push(Agent((*event).agent));
        }
    }
    // Success would claim that the event has been dealt with, and HSA would no longer abort.
    HSA_STATUS_ERROR
}

pub fn has_faulted(agent: Agent) -> bool {
    lock(&FAULTED).contains(&agent)
}

pub fn has_any_faulted() -> bool {
    !lock(&FAULTED).is_empty()
}

/// For when HSA has been shut down, which ends its agents and drops its handlers.
pub fn forget_all() {
    lock(&FAULTED).clear();
    IS_WATCHING.store(false, Ordering::Relaxed);
}
