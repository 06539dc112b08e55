//! The *modules*: the executable and the shared libraries that link the runtime. Each image belongs
//! to one, and its files are named after that module's host profile.

mod hip_symbols;
mod host_counts;
pub mod host_runtime;
mod module;
mod own_pool;
pub mod pattern;

pub use module::Module;

use crate::os::loaded;
use crate::os::threads::{Guard, lock};
use crate::output::{self, Destination};
use crate::run_log;
use hip_symbols::HipSymbols;
use host_counts::Unwritten;
use host_runtime::HostRuntime;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// False in a process that has only the preloaded library.
static HAS_LINKED_MODULE: AtomicBool = AtomicBool::new(false);

pub struct Registry {
    open: Vec<Arc<Module>>,
    /// Answers for images once no module is open.
    last_closed: Option<Arc<Module>>,
    /// The executable stays among the open modules all the same, since drains still follow.
    has_executable_closed: bool,
    /// By the id of the module, until it closes.
    hip_symbols: BTreeMap<usize, HipSymbols>,
    /// The host files beside which we have removed an earlier run's device files.
    swept: BTreeSet<PathBuf>,
    /// The host files that `gpu-pgo run` has been told of.
    told: BTreeSet<PathBuf>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    open: Vec::new(),
    last_closed: None,
    has_executable_closed: false,
    hip_symbols: BTreeMap::new(),
    swept: BTreeSet::new(),
    told: BTreeSet::new(),
});

pub fn registry() -> Guard<'static, Registry> {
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

/// Takes no lock.
pub fn has_linked_module() -> bool {
    HAS_LINKED_MODULE.load(Ordering::Relaxed)
}

pub fn is_last_to_close(id: usize) -> bool {
    let registry = registry();
    let has_closed = |module: &Module| module.is_executable && registry.has_executable_closed;
    (registry.open.iter()).all(|module| module.id == id || has_closed(module))
}

/// Whether a module that has code for HIP is yet to close. HIP is torn down only after all such.
pub fn is_any_using_hip() -> bool {
    !registry().hip_symbols.is_empty()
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
    let is_preloaded = runtime.is_preloaded;
    let object = loaded::object_holding(id).unwrap_or_default();
    if run_log::folder().is_some() {
        announce(&object, is_preloaded);
    }
    HAS_LINKED_MODULE.fetch_or(!is_preloaded, Ordering::Relaxed);
    let module = Arc::new(Module::new(id, object, Some(runtime)));
    let name_is_known = module.has_host_profile || lock(&module.host).pattern.is_some();
    registry().open.push(module.clone());
    output::stale::start_run();
    // The last run's files go now, as the host's file is truncated now.
    if name_is_known {
        prepare_destination(&module, None, !is_preloaded);
    }
}

/// What a module does first under `gpu-pgo run`. The preloaded library stands for the executable,
/// which may have LLVM's runtime and not ours.
fn announce(object: &loaded::Description, is_preloaded: bool) {
    let executable = is_preloaded.then(loaded::executable).flatten();
    let object = executable.as_ref().unwrap_or(object);
    let path = match object.is_executable {
        true => std::env::current_exe().unwrap_or_default(),
        false => OsString::from_vec(object.path.clone()).into(),
    };
    own_pool::choose(&path, object.build_id.as_deref());
    if !is_preloaded {
        run_log::started(&std::path::absolute(&path).unwrap_or(path));
    }
}

pub fn close(id: usize) {
    let mut registry = registry();
    registry.hip_symbols.remove(&id);
    let Some(module) = registry.find(id) else {
        return;
    };
    if module.is_executable {
        registry.has_executable_closed = true;
        return;
    }
    let mut host = lock(&module.host);
    host.refresh();
    host.runtime = None;
    drop(host);
    registry.open.retain(|other| other.id != id);
    registry.last_closed = Some(module);
}

/// `__llvm_profile_set_filename`.
pub fn set_pattern(id: usize, pattern: Option<&[u8]>) {
    let registry = registry();
    let Some(module) = registry.find(id) else {
        return;
    };
    let pattern = pattern.unwrap_or(pattern::DEFAULT);
    let mut host = lock(&module.host);
    if host.pattern.as_deref() != Some(pattern) {
        host.set_pattern(Some(pattern.to_vec()));
    }
    drop((host, registry));
    destination(&module, None);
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

/// Where a module's device files go.
pub fn destination(module: &Module, image_pattern: Option<&[u8]>) -> Destination {
    prepare_destination(module, image_pattern, true)
}

/// The first call for each name clears out the last run's files.
fn prepare_destination(
    module: &Module,
    image_pattern: Option<&[u8]>,
    is_used: bool,
) -> Destination {
    let mut registry = registry();
    let host = module.host_file(image_pattern);
    let needs_sweep = !host.is_pool && registry.swept.insert(host.path.clone());
    let is_news = is_used && registry.told.insert(host.path.clone());
    drop(registry);
    let destination = Destination::beside(&host.path);
    if needs_sweep {
        output::stale::sweep(&destination);
    }
    if is_news && !destination.is_discarded {
        run_log::writes_to(&host.path);
    }
    destination
}

/// Runs `work` on the host counts of the chosen modules, none of which can close meanwhile.
fn with_host_counts(is_chosen: &dyn Fn(&Module) -> bool, work: fn(&mut Unwritten)) {
    for module in registry().open.iter().filter(|module| is_chosen(module)) {
        if let Some(runtime) = &mut lock(&module.host).runtime {
            work(&mut runtime.counts);
        }
    }
}

pub fn host_counts_written(id: usize) {
    with_host_counts(&|module| module.id == id, |counts| {
        counts.has_been_written = true
    });
}

pub fn host_counts_reset(id: usize) {
    with_host_counts(&|module| module.id == id, Unwritten::reset);
}

pub fn host_counts_inherited() {
    with_host_counts(&|_| true, Unwritten::inherit);
}

pub fn write_host_counts() {
    with_host_counts(&|module| !module.is_dumped(), Unwritten::write);
}
