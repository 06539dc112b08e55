//! One module, and the name of its host profile.

use super::host_runtime::HostRuntime;
use super::pattern;
use crate::os::loaded::Description;
use crate::os::process;
use crate::os::threads::lock;
use gpu_pgo_contract::variables;
use std::env::var_os;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// An image holds on to its module for the file name, so this outlives the module's `dlclose`.
pub struct Module {
    /// The address of its `HostModule`.
    pub id: usize,
    pub is_executable: bool,
    pub build_id: Option<Vec<u8>>,
    pub(super) extent: Range<usize>,
    pub(super) has_host_profile: bool,
    pub(super) is_dumped: AtomicBool,
    /// Locked only under the registry's lock, so that holding that one across a fork keeps this free too.
    pub(super) host: Mutex<Host>,
}

#[derive(Default)]
pub(super) struct Host {
    /// `None` once the module has been unloaded.
    pub runtime: Option<HostRuntime>,
    /// What the host's runtime last called its file.
    file: Option<PathBuf>,
    pub pattern: Option<Vec<u8>>,
    /// As in the host's runtime, `%p` is the process that set the pattern, even after a fork.
    pattern_process: u32,
    /// `%t`, which is also read when the pattern is set. At a write, another thread may be changing it.
    temporary_directory: Option<Vec<u8>>,
}

impl Host {
    pub fn set_pattern(&mut self, pattern: Option<Vec<u8>>) {
        self.pattern = pattern;
        self.pattern_process = std::process::id();
        self.temporary_directory = var_os("TMPDIR").map(OsStringExt::into_vec);
    }

    pub fn refresh(&mut self) {
        if let Some(file) = self.runtime.as_ref().and_then(HostRuntime::file_name) {
            self.file = Some(file);
        }
    }
}

impl Module {
    pub(super) fn new(id: usize, object: Description, runtime: Option<HostRuntime>) -> Self {
        let from_environment = var_os(variables::PROFILE_FILE).map(OsStringExt::into_vec);
        let compiled = runtime.as_ref().and_then(HostRuntime::compiled_pattern);
        let mut patterns = [from_environment, compiled].into_iter().flatten();
        let has_host_profile = runtime.as_ref().is_some_and(HostRuntime::is_linked);
        let mut host = Host {
            runtime,
            ..Host::default()
        };
        host.set_pattern(patterns.find(|pattern| !pattern.is_empty()));
        Self {
            id,
            is_executable: object.is_executable,
            build_id: object.build_id,
            extent: object.extent,
            has_host_profile,
            is_dumped: AtomicBool::new(false),
            host: Mutex::new(host),
        }
    }

    /// One that is in no registry, for tests that only pass it around.
    #[cfg(test)]
    pub fn unlisted(id: usize) -> std::sync::Arc<Self> {
        Self::new(id, Description::default(), None).into()
    }

    pub fn is_dumped(&self) -> bool {
        self.is_dumped.load(Ordering::Relaxed)
    }

    /// Whether a dump or reset in the module `caller` applies to this one. It does in the module itself,
    /// and in each that has no host profile runtime, and so no such function of its own.
    pub fn is_governed_by(&self, caller: usize) -> bool {
        self.id == caller || !self.has_host_profile
    }

    /// The host's profile. Call this under the registry's lock.
    pub(super) fn host_file(&self, image_pattern: Option<&[u8]>) -> pattern::Expanded {
        let mut host = lock(&self.host);
        host.refresh();
        let image_pattern = image_pattern.filter(|_| !self.has_host_profile);
        let facts = pattern::Facts {
            pattern_process: host.pattern_process,
            process: std::process::id(),
            host_name: &process::host_name(),
            temporary_directory: host.temporary_directory.clone(),
            build_id: self.build_id.as_deref(),
        };
        let pattern = host.pattern.as_deref().or(image_pattern);
        let expanded = pattern::expand(pattern.unwrap_or(pattern::DEFAULT), &facts);
        // The name is the one that the host's runtime gives. Our own expansion serves until it has started.
        pattern::Expanded {
            path: host.file.clone().unwrap_or(expanded.path),
            ..expanded
        }
    }
}
