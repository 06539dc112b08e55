//! The functions of the driver that are hooked. `tests-host/tests/runtime_headers.rs` checks the names,
//! and the arguments that the hooks read, against `cuda.h`.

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
    /// `(&context, device)`
    RetainPrimary,
    /// `(device)`
    ReleasePrimary,
    /// `(device)`
    ResetPrimary,
    /// `(&module, image or path)`
    LoadModule,
    /// `(module)`
    UnloadModule,
    /// `(&library, image or path)`
    LoadLibrary,
    /// `(library)`
    UnloadLibrary,
    /// `(_, library)`
    TakeKernel,
    /// `(_, _, library)`
    TakeAllKernels,
    /// `(_, library)`
    TakeModule,
    BeginCapture,
    EndCapture,
}

pub const CALLS: [(&str, Call); 21] = [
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

impl Call {
    /// What the function of this name does, in any of its versions, if it is hooked.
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

    /// A number that an atomic can hold, and that [`Self::at`] turns back.
    pub fn index(self) -> usize {
        CALLS
            .iter()
            .position(|&(_, call)| call == self)
            .unwrap_or_default()
    }

    pub fn at(index: usize) -> Self {
        CALLS[index].1
    }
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
