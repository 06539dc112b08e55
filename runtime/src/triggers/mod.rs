//! The moments at which we act without being asked, on every vendor's GPUs: exit, `_exit`, unload, a timer and fork.

pub mod exit;
mod fork;
mod periodic;
pub mod quick_exit;

use crate::life_cycle::GpuUse;
use crate::run_log;

pub fn module_opened(is_first: bool) {
    if is_first {
        fork::install();
    }
    exit::module_opened();
}

/// Call this from outside our locks.
pub fn gpu_in_use(sign: GpuUse) {
    exit::arm(sign);
    periodic::start();
    run_log::used_gpu();
}
