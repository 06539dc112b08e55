//! The moments at which we drain without being asked: exit, unload and a timer. And fork.

pub mod exit;
mod fork;
mod periodic;

pub fn module_opened(is_first: bool) {
    if is_first {
        fork::install();
    }
    exit::module_opened();
    crate::amd::hooks::module_opened(is_first);
    crate::cuda::hooks::module_opened(is_first);
}

/// Call when the program loads device code or makes a queue, from outside our locks.
pub fn gpu_in_use(sign: exit::Sign) {
    exit::arm(sign);
    periodic::start();
}
