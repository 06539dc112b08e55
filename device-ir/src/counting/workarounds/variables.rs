//! Mends the linkage of LLVM's profile variables in AMD code.

use crate::error::Error;
use crate::ir::Module;
use crate::names::NAMES_VARIABLE;

/// Makes the names of a relocatable unit internal. LLVM 20 to 22 export those of every unit under
/// one symbol, so a link of two units stops at a duplicate.
pub(crate) fn hide_names(module: &mut Module) -> Result<(), Error> {
    let Some((_, names)) = module.variable_named(NAMES_VARIABLE) else {
        return Ok(());
    };
    let names = module.set_variable(names.with_linkage("internal")?);
    module.retain(&[names])
}

/// Makes LLVM's private variables internal, so that each has a symbol. LLVM 22 cannot assemble its
/// own listing, as under `-save-temps`, if that retains a variable without one.
pub(crate) fn give_symbols(module: &mut Module) -> Result<(), Error> {
    let variables = module.variables().map(|(_, variable)| variable);
    let private = variables.filter(|each| each.name().starts_with("__llvm_") && each.is_private());
    let internal: Result<Vec<_>, _> = private.map(|each| each.with_linkage("internal")).collect();
    for variable in internal? {
        module.set_variable(variable);
    }
    Ok(())
}

/// Keeps the version word, the tables and the like, which only the drain reads. The unit is optimised
/// a second time, and for AMD that starts by dropping every variable that no code uses. This is by
/// design, so it holds for every release.
pub(crate) fn retain_exported(module: &mut Module) -> Result<(), Error> {
    // `__llvm_prf_` and `__llvm_profile_`.
    let is_for_profiles = |name: &str| name.starts_with("__llvm_pr");
    let variables = module.variables().map(|(_, variable)| variable);
    let kept = variables.filter(|each| is_for_profiles(each.name()) && each.is_exported());
    module.retain(&Vec::from_iter(kept.map(|each| each.address.clone())))
}
