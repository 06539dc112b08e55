//! The *modules*: the executable and the shared libraries that link the runtime. Each image belongs
//! to one, and its files are named after that module's host profile.

mod hip_symbols;
pub mod host_runtime;
pub mod pattern;

use crate::os::threads::lock;
use crate::os::{loaded, process};
use crate::output::{self, Destination};
use gpu_pgo_contract::variables;
use hip_symbols::HipSymbols;
use host_runtime::HostRuntime;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// An image holds on to its module for the file name, so this outlives the module's `dlclose`.
pub struct Module {
    /// The address of its `HostModule`.
    pub id: usize,
    pub is_executable: bool,
    pub build_id: Option<Vec<u8>>,
    extent: Range<usize>,
    has_host_profile: bool,
    is_dumped: AtomicBool,
    /// Locked only under `REGISTRY`, so that holding that one across a fork keeps this free too.
    naming: Mutex<Naming>,
}

struct Naming {
    /// `None` once the module has been unloaded.
    runtime: Option<HostRuntime>,
    /// What the host's runtime last called its file.
    host_file: Option<PathBuf>,
    pattern: Option<Vec<u8>>,
    /// As in the host's runtime, `%p` is the process that set the pattern, even after a fork.
    pattern_process: u32,
}

pub struct Registry {
    open: Vec<Arc<Module>>,
    /// Answers for images once no module is open.
    last_closed: Option<Arc<Module>>,
    /// By the id of the module.
    hip_symbols: BTreeMap<usize, HipSymbols>,
    /// The host files beside which we have removed an earlier run's device files.
    swept: BTreeSet<PathBuf>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    open: Vec::new(),
    last_closed: None,
    hip_symbols: BTreeMap::new(),
    swept: BTreeSet::new(),
});

pub fn registry() -> MutexGuard<'static, Registry> {
    lock(&REGISTRY)
}

impl Registry {
    fn find(&self, id: usize) -> Option<Arc<Module>> {
        self.open.iter().find(|module| module.id == id).cloned()
    }
}

pub fn module(id: usize) -> Option<Arc<Module>> {
    registry().find(id)
}

/// The module in which `address` lies.
pub fn module_holding(address: usize) -> Option<Arc<Module>> {
    registry()
        .open
        .iter()
        .find(|module| module.extent.contains(&address))
        .cloned()
}

pub fn module_ids() -> Vec<usize> {
    registry().open.iter().map(|module| module.id).collect()
}

/// The module that every image must belong to, if there is no other.
pub fn only_module() -> Option<Arc<Module>> {
    let registry = registry();
    registry
        .open
        .first()
        .filter(|_| registry.open.len() == 1)
        .cloned()
}

/// The module that answers for an image that none embeds: one with a host profile if possible,
/// and the executable before a library.
pub fn main_module() -> Option<Arc<Module>> {
    let registry = registry();
    let rank = |module: &&Arc<Module>| (!module.has_host_profile, !module.is_executable);
    (registry
        .open
        .iter()
        .min_by_key(rank)
        .or(registry.last_closed.as_ref()))
    .cloned()
}

/// Lets `change` record what the module has registered with HIP.
pub fn with_hip_symbols(id: usize, change: impl FnOnce(&mut HipSymbols)) {
    change(registry().hip_symbols.entry(id).or_default());
}

/// The shadow by which `module` knows the table called `name`.
pub fn shadow_of(module: &Module, name: &[u8]) -> Option<usize> {
    registry().hip_symbols.get(&module.id)?.shadow_of(name)
}

/// The module that registered one of these tables with HIP, or else one of these kernels. A table's
/// name is unique to its unit, while several modules may hold the same kernel.
pub fn module_registering(tables: &[&[u8]], kernels: &[&[u8]]) -> Option<Arc<Module>> {
    let registry = registry();
    let find = |names: &[&[u8]], has: fn(&HipSymbols, &[u8]) -> bool| {
        let mut all = registry.hip_symbols.iter();
        let (&id, _) = all.find(|(_, symbols)| names.iter().any(|name| has(symbols, name)))?;
        registry.find(id)
    };
    find(tables, HipSymbols::has_table).or_else(|| find(kernels, HipSymbols::has_kernel))
}

pub fn open(id: usize, runtime: HostRuntime) {
    let object = loaded::object_holding(id).unwrap_or_default();
    let from_environment = std::env::var_os(variables::PROFILE_FILE).map(OsStringExt::into_vec);
    let patterns = [from_environment, runtime.compiled_pattern()];
    let pattern = patterns
        .into_iter()
        .flatten()
        .find(|pattern| !pattern.is_empty());
    let has_host_profile = runtime.is_linked();
    let name_is_known = has_host_profile || pattern.is_some();
    let module = Arc::new(Module {
        id,
        is_executable: object.is_executable,
        build_id: object.build_id,
        extent: object.extent,
        has_host_profile,
        is_dumped: AtomicBool::new(false),
        naming: Mutex::new(Naming {
            runtime: Some(runtime),
            host_file: None,
            pattern,
            pattern_process: std::process::id(),
        }),
    });
    registry().open.push(module.clone());
    output::stale::start_run();
    // The last run's files go now, as the host's file is truncated now.
    if name_is_known {
        module.destination(None);
    }
}

/// The executable stays open, since drains still follow its destructors.
pub fn close(id: usize) {
    let mut registry = registry();
    let Some(module) = registry.find(id).filter(|module| !module.is_executable) else {
        return;
    };
    let mut naming = lock(&module.naming);
    naming.refresh();
    naming.runtime = None;
    drop(naming);
    registry.open.retain(|other| other.id != id);
    registry.hip_symbols.remove(&id);
    registry.last_closed = Some(module);
}

/// `__llvm_profile_set_filename`.
pub fn set_pattern(id: usize, pattern: Option<&[u8]>) {
    let registry = registry();
    let Some(module) = registry.find(id) else {
        return;
    };
    let pattern = pattern.unwrap_or(pattern::DEFAULT);
    let mut naming = lock(&module.naming);
    if naming.pattern.as_deref() != Some(pattern) {
        naming.pattern = Some(pattern.to_vec());
        naming.pattern_process = std::process::id();
    }
    drop((naming, registry));
    module.destination(None);
}

/// As on the host, nothing more is written after a dump, until the counters are reset.
pub fn set_dumped(caller: usize, is_dumped: bool) {
    for module in registry()
        .open
        .iter()
        .filter(|module| module.is_governed_by(caller))
    {
        module.is_dumped.store(is_dumped, Ordering::Relaxed);
    }
}

impl Naming {
    fn refresh(&mut self) {
        if let Some(file) = self.runtime.as_ref().and_then(HostRuntime::file_name) {
            self.host_file = Some(file);
        }
    }
}

impl Module {
    pub fn is_dumped(&self) -> bool {
        self.is_dumped.load(Ordering::Relaxed)
    }

    /// Whether a dump or reset in the module `caller` applies to this one. It does in the module itself,
    /// and in each that has no host profile runtime, and so no such function of its own.
    pub fn is_governed_by(&self, caller: usize) -> bool {
        self.id == caller || !self.has_host_profile
    }

    /// Where this module's device files go. The first call for each name clears out the last run's.
    pub fn destination(&self, image_pattern: Option<&[u8]>) -> Destination {
        let mut registry = registry();
        let mut naming = lock(&self.naming);
        naming.refresh();
        let image_pattern = image_pattern.filter(|_| !self.has_host_profile);
        let facts = pattern::Facts {
            pattern_process: naming.pattern_process,
            process: std::process::id(),
            host_name: &process::host_name(),
            temporary_directory: std::env::var_os("TMPDIR").map(OsStringExt::into_vec),
            build_id: self.build_id.as_deref(),
        };
        let pattern = naming.pattern.as_deref().or(image_pattern);
        let expanded = pattern::expand(pattern.unwrap_or(pattern::DEFAULT), &facts);
        // The name is the one that the host's runtime gives. Our own expansion serves until it has started.
        let host_file = naming.host_file.clone().unwrap_or(expanded.path);
        let needs_sweep = !expanded.is_pool && registry.swept.insert(host_file.clone());
        drop(naming);
        drop(registry);
        let destination = Destination::beside(&host_file);
        if needs_sweep {
            output::stale::sweep(&destination);
        }
        destination
    }
}

#[cfg(test)]
impl Module {
    /// One that is in no registry, for tests that only pass it around.
    pub fn unlisted(id: usize) -> Arc<Self> {
        Arc::new(Self {
            id,
            is_executable: false,
            build_id: None,
            extent: 0..0,
            has_host_profile: false,
            is_dumped: AtomicBool::new(false),
            naming: Mutex::new(Naming {
                runtime: None,
                host_file: None,
                pattern: None,
                pattern_process: 0,
            }),
        })
    }
}
