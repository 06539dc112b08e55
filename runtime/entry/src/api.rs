//! The five functions of `gpu_pgo.h`.

use crate::{announce, send};
use core::ffi::{c_int, c_void};
use core::ptr::null;
use gpu_pgo_contract::core_events::event;

// Each module calls its own copy of these. One that was bound to another's would keep that one loaded.
core::arch::global_asm!(
    ".protected __llvm_profile_hip_collect_device_data",
    ".protected __llvm_profile_offload_register_shadow_variable",
    ".protected __llvm_profile_offload_register_section_shadow_variable",
    ".protected __llvm_profile_offload_register_dynamic_module",
    ".protected __llvm_profile_offload_unregister_dynamic_module",
);

#[unsafe(no_mangle)]
extern "C" fn __llvm_profile_hip_collect_device_data() -> c_int {
    announce(event::COLLECT)
}

#[unsafe(no_mangle)]
extern "C" fn __llvm_profile_offload_register_shadow_variable(shadow: *const c_void) {
    // SAFETY: only the shadow's address is used.
    unsafe { send(event::SHADOW, shadow, null()) };
}

/// Does nothing, since the unit's table bounds whole sections. clang 23's shadows for each kernel leave
/// out device functions, and may name symbols that do not exist, which makes HIP abort.
#[unsafe(no_mangle)]
extern "C" fn __llvm_profile_offload_register_section_shadow_variable(_shadow: *const c_void) {}

/// Does nothing, since HSA lists every module, however it was loaded.
#[unsafe(no_mangle)]
extern "C" fn __llvm_profile_offload_register_dynamic_module(
    _load_status: c_int,
    _module: *const *const c_void,
    _image: *const c_void,
) {
}

#[unsafe(no_mangle)]
extern "C" fn __llvm_profile_offload_unregister_dynamic_module(_module: *const c_void) {
    announce(event::COLLECT);
}
