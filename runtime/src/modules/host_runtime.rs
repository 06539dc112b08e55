//! One module's copy of LLVM's host profile runtime.
#![allow(unsafe_code)]

use super::host_counts::Unwritten;
use crate::os::stack;
use gpu_pgo_contract::core_events::{HostCounts, HostModule};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct HostRuntime {
    file_name: Option<unsafe extern "C" fn() -> *mut c_char>,
    compiled_pattern: Option<Vec<u8>>,
    /// Whether the module is the library that `gpu-pgo run` puts into every process.
    pub is_preloaded: bool,
    pub counts: Unwritten,
}

/// Whether the module's own `__llvm_profile_write_file` has called us, as LLVM 23's does. It is known
/// only where it is wrapped, and then every way to it has a drain of its own.
///
/// # Safety
/// `module` must be as large as it says.
pub unsafe fn is_calling(module: *const HostModule) -> bool {
    // SAFETY: the later fields are read only where there are any.
    let write_file = unsafe { is_whole(module).then(|| (*module).host_counts.write_file) };
    (write_file.flatten()).is_some_and(|function| stack::is_called_by(&[function as _]))
}

/// # Safety
/// `module` must be valid.
unsafe fn is_whole(module: *const HostModule) -> bool {
    // SAFETY: every release has this field.
    unsafe { (*module).size >= size_of::<HostModule>() }
}

impl HostRuntime {
    /// # Safety
    /// `module` must be as large as it says, and the result be dropped before it is unloaded.
    pub unsafe fn of(module: *const HostModule) -> Self {
        // SAFETY: the later fields are read only where there are any. The compiler emits the pattern
        // as a C string. `Unwritten` has the same contract as this.
        unsafe {
            let is_whole = is_whole(module);
            let pattern = (*module).compiled_pattern;
            let copy = || CStr::from_ptr(pattern).to_bytes().to_vec();
            Self {
                file_name: (*module).host_file_name,
                compiled_pattern: (!pattern.is_null()).then(copy),
                is_preloaded: is_whole && !(*module).preloaded.is_null(),
                counts: Unwritten::new(match is_whole {
                    true => (*module).host_counts,
                    false => HostCounts::default(),
                }),
            }
        }
    }

    /// False in a module of which only the device code is instrumented.
    pub fn is_linked(&self) -> bool {
        self.file_name.is_some()
    }

    pub fn compiled_pattern(&self) -> Option<Vec<u8>> {
        self.compiled_pattern.clone()
    }

    /// The expanded name of the host's profile, once that runtime has started.
    pub fn file_name(&self) -> Option<PathBuf> {
        // SAFETY: by the contract of `of`, the function's module is still loaded. It gives a C string
        // that is ours to free, unless that is empty, and so static.
        unsafe {
            let name = self.file_name?();
            if name.is_null() || *name == 0 {
                return None;
            }
            let path = OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into();
            libc::free(name.cast());
            Some(path)
        }
    }
}
