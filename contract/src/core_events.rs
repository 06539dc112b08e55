//! What a module's entry points and the process's one core say to each other. The two may come
//! from different builds: fields and events are only ever added.

use core::ffi::{c_char, c_int, c_void};

/// The type of `gpu_pgo_core_event`. It returns 0, or -1 if counts were lost.
pub type CoreFunction = unsafe extern "C" fn(
    module: *const HostModule,
    event: u32,
    first: *const c_void,
    second: *const c_void,
) -> c_int;

/// Lies in the executable or shared library that it describes.
#[repr(C)]
pub struct HostModule {
    /// The size of this structure. A core that knows of later fields must ask whether they are there.
    pub size: usize,
    /// The host profile runtime's `__llvm_profile_get_filename`, if the module has that runtime.
    pub host_file_name: Option<unsafe extern "C" fn() -> *mut c_char>,
    /// The pattern given to the compiler, or null.
    pub compiled_pattern: *const c_char,
    /// Not null in the library that `gpu-pgo run` preloads. Release 0.1 lacks this field and the next.
    pub preloaded: *const c_void,
    pub host_counts: HostCounts,
}

/// The functions of the host profile runtime by which a module's counts are kept at `_exit`. Each is
/// LLVM's `__llvm_profile_NAME`, if the module has it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct HostCounts {
    pub write_file: Option<unsafe extern "C" fn() -> c_int>,
    pub is_continuous_mode_enabled: Option<unsafe extern "C" fn() -> c_int>,
    pub get_version: Option<unsafe extern "C" fn() -> u64>,
    pub begin_data: Option<SectionBound>,
    pub end_data: Option<SectionBound>,
    pub begin_counters: Option<SectionBound>,
    pub end_counters: Option<SectionBound>,
}

pub type SectionBound = unsafe extern "C" fn() -> *mut u8;

/// What a module tells `gpu_pgo_core_event`, with two pointers that are null unless described here.
pub mod event {
    /// Comes before the module's own constructors.
    pub const OPEN: u32 = 0;
    /// Comes after the module's own destructors, at `dlclose` or at exit.
    pub const CLOSE: u32 = 1;
    /// A call of our C API, or of `__llvm_profile_write_file`, for which the first pointer is not null.
    pub const COLLECT: u32 = 2;
    /// `__llvm_profile_dump`.
    pub const DUMP: u32 = 3;
    /// `__llvm_profile_reset_counters`.
    pub const RESET: u32 = 4;
    /// `__llvm_profile_set_filename`. The first pointer is the pattern, or null.
    pub const SET_FILE_NAME: u32 = 5;
    /// clang has registered a *shadow*: the host variable that stands for a unit's table on the
    /// device. The first pointer is that variable.
    pub const SHADOW: u32 = 6;
    /// HIP has been told of a table. The pointers are its host variable and its name on the device.
    pub const TABLE_NAME: u32 = 7;
    /// HIP has been told of a fat binary's first kernel. The first pointer is its name on the device.
    pub const KERNEL_NAME: u32 = 8;
}
