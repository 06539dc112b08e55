//! The libraries that the command carries, and the names by which they find each other.

use core::ffi::CStr;

/// The staticlib that instrumented programs link.
pub const RUNTIME: &str = "libgpu_pgo_rt.a";
/// The runtime as a shared library, for programs that are not linked with it.
pub const PRELOAD: &str = "libgpu_pgo_preload.so";
pub const EMULATOR: &str = "libgpu_pgo_emulator.so";
/// What clang loads into each of its jobs.
pub const HOOK: &str = "libgpu_pgo_device_ir.so";

/// ASan's shared runtime stops a program in which another library comes before it, since that one
/// could hide its `malloc`. Those that we preload do not, so they come with this option of ASan's.
pub const ASAN_ANY_LINK_ORDER: &str = "verify_asan_link_order=0";

/// How each module of a process finds the core that the first one loaded.
pub const CORE_SONAME: &CStr = c"libgpu_pgo_core.so.1";
/// The one function through which modules call the core.
pub const CORE_FUNCTION: &CStr = c"gpu_pgo_core_event";

/// The section that shows a binary to be linked with the runtime, even once it is stripped.
/// It is a macro because assembly takes only literals.
#[macro_export]
macro_rules! runtime_note_section {
    () => {
        ".note.gpu-pgo"
    };
}

/// The symbol that only the link of [`PRELOAD`] defines.
#[macro_export]
macro_rules! preloaded_symbol {
    () => {
        "gpu_pgo_is_preloaded"
    };
}
