//! Which of the loaded objects are given our stand-ins.

use crate::cuda::bindings::LIBRARY;
use crate::cuda::life_cycle::{CUDA, CudaState};
use crate::modules;
use crate::os::loaded::Object;

/// Whether the CUDA runtime may be in it: the static one in the executable, or the shared one.
pub fn may_hold_runtime(object: &Object) -> bool {
    object.is_executable || object.is_named("libcudart")
}

/// Chooses every object but the core and the driver. Reading an object's imports takes time, so until
/// the driver has started, only those that are likely to start it are chosen.
pub fn with_imports_to_patch() -> impl Fn(&Object) -> bool {
    let modules = modules::module_ids();
    move |object| {
        let is_likely = || {
            may_hold_runtime(object)
                || object.needs(LIBRARY)
                || modules.iter().any(|&module| object.holds(module))
        };
        let is_core = || object.holds((may_hold_runtime as *const ()).addr());
        (CUDA.get() != CudaState::Unused || is_likely()) && !is_core() && !object.is_named(LIBRARY)
    }
}
