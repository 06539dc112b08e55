//! The functions that are hooked. `tests-host/tests/runtime_headers.rs` checks the names, and the
//! arguments that the hooks read, against CUDA's headers.

use std::ffi::{CStr, CString};

/// What a hooked function does, with its first arguments as far as we read them.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Call {
    /// `(name, &function)`
    LookUp,
    Start,
    /// `(&context)`
    CreateContext,
    /// `(context)`
    DestroyContext,
    /// `(context)`, which is destroyed unless it has been attached again.
    DetachContext,
    /// `(&context, device)`
    RetainPrimary,
    /// `(device)`
    ReleasePrimary,
    /// `(device)`
    ResetPrimary,
    /// Resets the primary context of the runtime's current device.
    ResetCurrent,
    /// `(_, _, device)`
    CreateGreen,
    /// `(green context)`
    DestroyGreen,
    /// `(&module, image or path)`
    LoadModule,
    /// `(module)`
    UnloadModule,
    /// `(&library, image or path)`
    LoadLibrary,
    /// `(library)`
    UnloadLibrary,
    /// `(fat binary, stub)`
    RegisterKernel,
    /// `(fat binary)`
    Unregister,
    /// `(&kernel, library)`
    TakeKernel,
    /// `(_, _, library)`
    TakeAllKernels,
    /// `(_, library)`, for a pointer to a function that is valid in every context.
    TakePointer,
    /// `(_, library)`
    TakeModule,
    /// `(_, _, library)`
    TakeVariable,
    /// `(_, kernel or stub)`
    TakeFunction,
    /// `(kernel, six sizes, _, stream)`
    Launch,
    /// `(kernel or stub, two sizes of two words each, _, _, stream)`
    LaunchStub,
    /// `(&configuration, kernel or stub)`
    LaunchConfigured,
    LaunchGraph,
    /// `(stream)`
    BeginCapture,
    /// `(stream)`. Destroying a stream ends its capture too.
    EndCapture,
}

pub const DRIVER_CALLS: [(&str, Call); 36] = [
    ("cuGetProcAddress", Call::LookUp),
    ("cuInit", Call::Start),
    ("cuCtxCreate", Call::CreateContext),
    ("cuCtxDestroy", Call::DestroyContext),
    ("cuCtxDetach", Call::DetachContext),
    ("cuDevicePrimaryCtxRetain", Call::RetainPrimary),
    ("cuDevicePrimaryCtxRelease", Call::ReleasePrimary),
    ("cuDevicePrimaryCtxReset", Call::ResetPrimary),
    ("cuGreenCtxCreate", Call::CreateGreen),
    ("cuGreenCtxDestroy", Call::DestroyGreen),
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
    ("cuLibraryGetUnifiedFunction", Call::TakePointer),
    ("cuLibraryGetModule", Call::TakeModule),
    ("cuLibraryGetGlobal", Call::TakeVariable),
    ("cuLibraryGetManaged", Call::TakeVariable),
    ("cuKernelGetFunction", Call::TakeFunction),
    ("cuLaunchKernel", Call::Launch),
    ("cuLaunchCooperativeKernel", Call::Launch),
    ("cuLaunchKernelEx", Call::LaunchConfigured),
    ("cuGraphLaunch", Call::LaunchGraph),
    ("cuStreamBeginCapture", Call::BeginCapture),
    ("cuStreamBeginCaptureToGraph", Call::BeginCapture),
    ("cuStreamBeginRecaptureToGraph", Call::BeginCapture),
    ("cuStreamBeginCaptureToCig", Call::BeginCapture),
    ("cuStreamEndCapture", Call::EndCapture),
    ("cuStreamEndCaptureToCig", Call::EndCapture),
    ("cuStreamDestroy", Call::EndCapture),
];

/// Those of a late CUDA runtime. Its libraries, kernels and streams are the driver's.
pub const RUNTIME_CALLS: [(&str, Call); 20] = [
    ("__cudaRegisterFunction", Call::RegisterKernel),
    ("__cudaUnregisterFatBinary", Call::Unregister),
    ("cudaDeviceReset", Call::ResetCurrent),
    ("cudaThreadExit", Call::ResetCurrent),
    ("cudaLibraryLoadData", Call::LoadLibrary),
    ("cudaLibraryLoadFromFile", Call::LoadLibrary),
    ("cudaLibraryUnload", Call::UnloadLibrary),
    ("cudaLibraryGetKernel", Call::TakeKernel),
    ("cudaLibraryEnumerateKernels", Call::TakeAllKernels),
    ("cudaGetKernel", Call::TakeFunction),
    ("cudaGetFuncBySymbol", Call::TakeFunction),
    ("cudaLaunchKernel", Call::LaunchStub),
    ("cudaLaunchCooperativeKernel", Call::LaunchStub),
    ("cudaLaunchKernelExC", Call::LaunchConfigured),
    ("cudaGraphLaunch", Call::LaunchGraph),
    ("cudaStreamBeginCapture", Call::BeginCapture),
    ("cudaStreamBeginCaptureToGraph", Call::BeginCapture),
    ("cudaStreamBeginRecaptureToGraph", Call::BeginCapture),
    ("cudaStreamEndCapture", Call::EndCapture),
    ("cudaStreamDestroy", Call::EndCapture),
];

/// What follows a name in the exports: a version, and `ptsz` for a default stream per thread.
const SUFFIXES: [&str; 6] = ["", "_v2", "_v3", "_v4", "_ptsz", "_v2_ptsz"];

/// Every name that the calls may have. A library has only some of them.
pub fn exported(calls: &'static [(&str, Call)]) -> impl Iterator<Item = (CString, Call)> {
    let named = |&(stem, call): &(&str, Call)| {
        SUFFIXES.map(|suffix| Some((CString::new([stem, suffix].concat()).ok()?, call)))
    };
    calls.iter().flat_map(named).flatten()
}

fn all() -> impl Iterator<Item = Call> {
    (DRIVER_CALLS.iter().chain(&RUNTIME_CALLS)).map(|&(_, call)| call)
}

impl Call {
    /// What the driver's function of this name does, in any of its versions, if it is hooked.
    pub fn of_driver(name: &CStr) -> Option<Self> {
        let name = name.to_str().ok().filter(|name| name.starts_with("cu"))?;
        let is_meant = |stem: &str| {
            name.strip_prefix(stem)
                .is_some_and(|suffix| SUFFIXES.contains(&suffix))
        };
        let found = DRIVER_CALLS.iter().find(|(stem, _)| is_meant(stem));
        found.map(|&(_, call)| call)
    }

    /// A number that an atomic can hold, and that [`Self::at`] turns back.
    pub fn index(self) -> usize {
        all().position(|call| call == self).unwrap_or_default()
    }

    pub fn at(index: usize) -> Self {
        match index.checked_sub(DRIVER_CALLS.len()) {
            Some(index) => RUNTIME_CALLS[index].1,
            None => DRIVER_CALLS[index].1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_of_a_name_is_known_and_no_other_function() {
        assert_eq!(
            Call::of_driver(c"cuCtxCreate_v4"),
            Some(Call::CreateContext)
        );
        assert_eq!(
            Call::of_driver(c"cuStreamBeginCapture_v2_ptsz"),
            Some(Call::BeginCapture)
        );
        for name in [
            c"cuLibraryGetKernelCount",
            c"cuLaunchHostFunc",
            c"cuInitial",
            c"cu",
            c"curl_easy_init",
        ] {
            assert_eq!(Call::of_driver(name), None, "{name:?}");
        }
        assert!(all().all(|call| Call::at(call.index()) == call));
    }
}
