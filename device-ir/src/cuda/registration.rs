//! Removes what LLVM adds for a profile runtime on the device, which CUDA does not have.

use crate::error::Error;
use crate::ir::{Module, Value};
use crate::names::{BITMAP_PREFIX, CONSTRUCTORS, COUNTERS_PREFIX, MAPPING_PREFIX, RECORD_PREFIX};
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;

/// The constructor that would hand each record to that runtime, what it calls, and what would
/// bring the runtime into the link.
const GLOBALS: [&str; 6] = [
    "__llvm_profile_init",
    "__llvm_profile_register_functions",
    "__llvm_profile_register_function",
    "__llvm_profile_register_names_function",
    "__llvm_profile_runtime_user",
    "__llvm_profile_runtime",
];

/// How the names of LLVM's globals for profiles and for coverage begin.
const PROFILE_PREFIXES: [&str; 7] = [
    RUNTIME_PREFIX,
    "__llvm_prf_",
    "__llvm_coverage_",
    MAPPING_PREFIX,
    RECORD_PREFIX,
    COUNTERS_PREFIX,
    BITMAP_PREFIX,
];

pub(super) fn remove(module: &mut Module) -> Result<(), Error> {
    let is_for_profiles = |name: &str| {
        PROFILE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    module.release(is_for_profiles)?;
    module.drop_entries(CONSTRUCTORS, |entry: &Value| {
        let function = entry
            .elements()
            .and_then(|fields| fields.get(1)?.underlying_global());
        function.is_some_and(|name| is_for_profiles(&name))
    })?;
    GLOBALS.iter().for_each(|name| module.remove(name));
    // A record may point to its function through an alias. PTX has no alias of a kernel, so clang 23
    // crashes on a template kernel under `-fprofile-generate`.
    let aliases = module.aliases().filter(|name| name.ends_with(".local"));
    for alias in Vec::from_iter(aliases.cloned()) {
        module.remove(&alias);
    }
    Ok(())
}
