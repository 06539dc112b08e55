//! The moments at which we act without being asked, on every vendor's GPUs: exit, unload, a timer and fork.

pub mod exit;
mod fork;
mod periodic;

use crate::life_cycle::GpuUse;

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
}
