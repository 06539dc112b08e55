//! Mends the coverage mapping of OpenCL kernels.
//!
//! Since clang 21 a kernel is a stub that calls its body. The stub gets a mapping but neither counters
//! nor a name, and for that `llvm-cov` refuses the whole code object.

use crate::Error;
use crate::ir::{Module, Variable};
use std::collections::HashSet;

const BODY_PREFIX: &str = "__profd___clang_ocl_kern_imp_";

pub(crate) fn drop_stub_mappings(module: &mut Module) -> Result<(), Error> {
    let named = |prefix| {
        let variables = module.variables().map(|(_, variable)| variable);
        variables.filter(move |variable| variable.name().starts_with(prefix))
    };
    if named(BODY_PREFIX).next().is_none() {
        return Ok(());
    }
    // Both kinds of record start with the hash of the function's name.
    let name_hash = |record: &Variable| record.elements().ok()?.first()?.as_int();
    let counted: HashSet<_> = named("__profd_").map(name_hash).collect();
    // The suffix marks a function that was emitted.
    let stubs: HashSet<String> = named("__covrec_")
        .filter(|record| record.name().ends_with('u') && !counted.contains(&name_hash(record)))
        .map(|record| record.name().to_owned())
        .collect();
    module.release(|name| stubs.contains(name))?;
    stubs.iter().for_each(|name| module.remove(name));
    Ok(())
}
