//! What is done around each hooked call of the driver.

use super::stand_ins;
use crate::cuda::bindings::{Context, Device, Driver, Library, Module, Status};
use crate::cuda::source::{self as cuda, Code, Inventory, Selection};
use crate::guest;
use crate::triggers::exit::Sign;
use std::ffi::{CStr, CString, c_char};

pub type Arguments = [usize; 8];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Call {
    LookUp,
    Start,
    CreateContext,
    DestroyContext,
    RetainPrimary,
    ReleasePrimary,
    ResetPrimary,
    LoadModule,
    UnloadModule,
    LoadLibrary,
    UnloadLibrary,
    TakeKernel,
    TakeAllKernels,
    TakeModule,
    BeginCapture,
    EndCapture,
}

const CALLS: [(&str, Call); 21] = [
    ("cuGetProcAddress", Call::LookUp),
    ("cuInit", Call::Start),
    ("cuCtxCreate", Call::CreateContext),
    ("cuCtxDestroy", Call::DestroyContext),
    ("cuDevicePrimaryCtxRetain", Call::RetainPrimary),
    ("cuDevicePrimaryCtxRelease", Call::ReleasePrimary),
    ("cuDevicePrimaryCtxReset", Call::ResetPrimary),
    ("cuModuleLoad", Call::LoadModule),
    ("cuModuleLoadData", Call::LoadModule),
    ("cuModuleLoadDataEx", Call::LoadModule),
    ("cuModuleLoadFatBinary", Call::LoadModule),
    ("cuModuleUnload", Call::UnloadModule),
    ("cuLibraryLoadData", Call::LoadLibrary),
    ("cuLibraryLoadFromFile", Call::LoadLibrary),
    ("cuLibraryUnload", Call::UnloadLibrary),
    ("cuLibraryGetKernel", Call::TakeKernel),
    ("cuLibraryEnumerateKernels", Call::TakeAllKernels),
    ("cuLibraryGetModule", Call::TakeModule),
    ("cuStreamBeginCapture", Call::BeginCapture),
    ("cuStreamBeginCaptureToGraph", Call::BeginCapture),
    ("cuStreamEndCapture", Call::EndCapture),
];

/// What follows a name in the driver's exports: a version, and `ptsz` for a default stream per thread.
const SUFFIXES: [&str; 6] = ["", "_v2", "_v3", "_v4", "_ptsz", "_v2_ptsz"];

fn with_inventory<T>(work: impl FnOnce(&mut Inventory, &'static Driver) -> T) -> Option<T> {
    guest::enter(|| cuda::inventory().map(|(mut inventory, driver)| work(&mut inventory, driver)))?
}

impl Call {
    pub fn named(name: &CStr) -> Option<Self> {
        let name = name.to_str().ok().filter(|name| name.starts_with("cu"))?;
        let is_meant = |stem: &str| {
            name.strip_prefix(stem)
                .is_some_and(|suffix| SUFFIXES.contains(&suffix))
        };
        CALLS
            .iter()
            .find(|(stem, _)| is_meant(stem))
            .map(|&(_, call)| call)
    }

    /// Every name that `named` knows. A driver has only some of them.
    pub fn exported_names() -> impl Iterator<Item = CString> {
        let names = CALLS
            .iter()
            .flat_map(|(stem, _)| SUFFIXES.map(|suffix| CString::new([stem, suffix].concat())));
        names.flatten()
    }

    pub fn index(self) -> usize {
        CALLS
            .iter()
            .position(|&(_, call)| call == self)
            .unwrap_or_default()
    }

    pub fn at(index: usize) -> Self {
        CALLS[index].1
    }

    /// # Safety
    /// `real` makes a call of this kind with `arguments`.
    pub unsafe fn make(self, arguments: &Arguments, real: &dyn Fn() -> Status) -> Status {
        let first = arguments[0];
        let doomed = match self {
            Self::ReleasePrimary | Self::ResetPrimary => {
                return close_primary(first as Device, self == Self::ResetPrimary, real);
            }
            Self::BeginCapture | Self::EndCapture => {
                return count_captures(self == Self::BeginCapture, real);
            }
            Self::DestroyContext => Some(Selection::Context(Context(first))),
            Self::UnloadModule => Some(Selection::Code(Code::Module(Module(first)))),
            Self::UnloadLibrary => Some(Selection::Code(Code::Library(Library(first)))),
            _ => None,
        };
        if let Some(selection) = doomed {
            with_inventory(|inventory, driver| {
                cuda::drain_doomed(inventory, driver, selection);
                inventory.forget(selection);
            });
            return real();
        }
        let status = real();
        if status == Status::SUCCESS {
            // SAFETY: the caller's promise, and the call has succeeded.
            unsafe { self.after_success(arguments) };
        }
        status
    }

    /// # Safety
    /// The driver has accepted `arguments` for a call of this kind.
    unsafe fn after_success(self, &[first, second, third, ..]: &Arguments) {
        if self == Self::LookUp {
            // SAFETY: the arguments are a name, and the place where its function now is.
            unsafe {
                let function = second as *mut usize;
                *function = stand_ins::intercept(CStr::from_ptr(first as *const c_char), *function);
            }
            return;
        }
        if guest::enter(cuda::start) == Some(true) {
            guest::enter(super::redirect_imports);
        }
        // SAFETY: only used for the calls that return a handle through their first argument.
        let handle = || unsafe { *(first as *const usize) };
        let sign = with_inventory(|inventory, driver| {
            let is_instrumented = match self {
                Self::LoadModule => inventory.module_loaded(driver, Module(handle()), second),
                Self::TakeKernel => inventory.kernel_taken(driver, Library(second)),
                Self::TakeAllKernels => inventory.kernel_taken(driver, Library(third)),
                Self::TakeModule => inventory.module_taken(driver, Library(second)),
                _ => false,
            };
            match self {
                Self::Start => return Some(Sign::CudaStarted),
                Self::CreateContext => inventory.contexts.created(Context(handle())),
                Self::RetainPrimary => inventory
                    .contexts
                    .retained(second as Device, Context(handle())),
                Self::LoadLibrary => inventory.library_loaded(Library(handle()), second),
                _ => {}
            }
            is_instrumented.then_some(Sign::CudaCodeUsed)
        });
        if let Some(sign) = sign.flatten() {
            guest::enter(|| crate::triggers::gpu_in_use(sign));
        }
    }
}

fn close_primary(device: Device, is_reset: bool, real: &dyn Fn() -> Status) -> Status {
    let may_die = with_inventory(|inventory, driver| {
        let may_die = inventory.contexts.give_back(device, is_reset);
        if may_die {
            if let Some(context) = inventory.contexts.primary(driver, device) {
                cuda::drain_doomed(inventory, driver, Selection::Context(context));
            }
            inventory.contexts.closing(device);
        }
        may_die
    });
    let status = real();
    if may_die == Some(true) {
        with_inventory(|inventory, driver| inventory.primary_closed(driver, device));
    }
    status
}

/// The count goes up before a capture begins, and down after it has ended or failed to begin.
fn count_captures(begins: bool, real: &dyn Fn() -> Status) -> Status {
    if begins {
        with_inventory(|inventory, _| inventory.captures += 1);
    }
    let status = real();
    let is_over = match status {
        Status::SUCCESS => !begins,
        Status::CAPTURE_INVALIDATED | Status::CAPTURE_UNJOINED => true,
        _ => begins,
    };
    if is_over {
        with_inventory(|inventory, _| inventory.captures = inventory.captures.saturating_sub(1));
    }
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_of_a_name_is_known_and_no_other_function() {
        assert_eq!(Call::named(c"cuCtxCreate_v4"), Some(Call::CreateContext));
        assert_eq!(
            Call::named(c"cuStreamBeginCapture_v2_ptsz"),
            Some(Call::BeginCapture)
        );
        for name in [
            c"cuLibraryGetKernelCount",
            c"cuLaunchKernel",
            c"cuInitial",
            c"cu",
            c"curl_easy_init",
        ] {
            assert_eq!(Call::named(name), None, "{name:?}");
        }
    }
}
