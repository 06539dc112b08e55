//! What a module's entry points and the process's one core say to each other. The two may come
//! from different builds: fields and events are only ever added.

use core::ffi::{CStr, c_char, c_int, c_void};

pub const CORE_SONAME: &CStr = c"libgpu_pgo_core.so.1";
pub const CORE_FUNCTION: &CStr = c"gpu_pgo_core_event";

/// Returns 0, or -1 if counts were lost. The event says what the two pointers mean.
pub type CoreFunction = unsafe extern "C" fn(
    module: *const HostModule,
    event: u32,
    first: *const c_void,
    second: *const c_void,
) -> c_int;

/// Lies in the executable or shared library that it describes.
#[repr(C)]
pub struct HostModule {
    pub size: usize,
    /// The host profile runtime's `__llvm_profile_get_filename`, if the module has that runtime.
    pub host_file_name: Option<unsafe extern "C" fn() -> *mut c_char>,
    /// The pattern given to the compiler, or null.
    pub compiled_pattern: *const c_char,
}

pub mod event {
    /// Comes before the module's own constructors.
    pub const OPEN: u32 = 0;
    /// Comes after the module's own destructors, at `dlclose` or at exit.
    pub const CLOSE: u32 = 1;
    pub const COLLECT: u32 = 2;
    pub const DUMP: u32 = 3;
    pub const RESET: u32 = 4;
    /// The pattern, or null.
    pub const SET_FILE_NAME: u32 = 5;
    /// The host variable that stands for a unit's table.
    pub const SHADOW: u32 = 6;
    /// The same variable, and the table's name on the device.
    pub const TABLE_NAME: u32 = 7;
    /// The device name of the first kernel in a fat binary.
    pub const KERNEL_NAME: u32 = 8;
}

/// How the name of a unit's table begins.
pub const UNIT_TABLE_PREFIX: &CStr = c"__llvm_profile_sections_";
