//! Removes what LLVM adds for a profile runtime on the device, which CUDA does not have.

use crate::ir::{Module, Value};
use crate::{Error, constructors};

const GLOBALS: [&str; 6] = [
    "__llvm_profile_init",
    "__llvm_profile_register_functions",
    "__llvm_profile_register_function",
    "__llvm_profile_register_names_function",
    "__llvm_profile_runtime_user",
    "__llvm_profile_runtime",
];

const PROFILE_PREFIXES: [&str; 7] = [
    "__llvm_profile_",
    "__llvm_prf_",
    "__llvm_coverage_",
    "__covrec_",
    "__profd_",
    "__profc_",
    "__profbm_",
];

pub(super) fn remove(module: &mut Module) -> Result<(), Error> {
    let is_for_profiles = |name: &str| {
        PROFILE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    module.release(is_for_profiles)?;
    module.drop_entries(constructors::LIST, |entry: &Value| {
        let function = entry
            .elements()
            .and_then(|fields| fields.get(1)?.underlying_global());
        function.is_some_and(|name| is_for_profiles(&name))
    })?;
    GLOBALS.iter().for_each(|name| module.remove(name));
    // A record may point to its function through an alias, and PTX has none for a kernel.
    let aliases = module.aliases().filter(|name| name.ends_with(".local"));
    for alias in Vec::from_iter(aliases.cloned()) {
        module.remove(&alias);
    }
    Ok(())
}
