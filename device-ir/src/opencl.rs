//! Drops the coverage mappings of OpenCL kernels' stubs. [`OPENCL_BODY_PREFIX`] says why.

use crate::error::Error;
use crate::ir::{Module, Variable};
use crate::names::{MAPPING_PREFIX, RECORD_PREFIX};
use gpu_pgo_contract::llvm::symbol::OPENCL_BODY_PREFIX;
use std::collections::HashSet;

/// A stub is a function that was emitted and has no record, in a unit that has a kernel's body.
pub(crate) fn drop_stub_mappings(module: &mut Module) -> Result<(), Error> {
    let named = |prefix| {
        let variables = module.variables().map(|(_, variable)| variable);
        variables.filter(move |variable| variable.name().starts_with(prefix))
    };
    let body_record = format!("{RECORD_PREFIX}{OPENCL_BODY_PREFIX}");
    if named(&*body_record).next().is_none() {
        return Ok(());
    }
    // A record and a mapping both start with the hash of the function's name.
    let name_hash = |variable: &Variable| variable.elements().ok()?.first()?.as_int();
    let counted: HashSet<_> = named(RECORD_PREFIX).map(name_hash).collect();
    let is_emitted = |mapping: &Variable| mapping.name().ends_with('u');
    let stubs: HashSet<String> = named(MAPPING_PREFIX)
        .filter(|mapping| is_emitted(mapping) && !counted.contains(&name_hash(mapping)))
        .map(|mapping| mapping.name().to_owned())
        .collect();
    module.release(|name| stubs.contains(name))?;
    stubs.iter().for_each(|name| module.remove(name));
    Ok(())
}
