//! The variables that LLVM would put in a section, if PTX had sections.

use crate::ir::{Module, Variable};

/// In the module's order.
pub(super) fn variables_in<'a>(module: &'a Module, section: &str) -> Vec<&'a Variable> {
    let variables = module.variables().map(|(_, variable)| variable);
    variables.filter(|each| each.section == section).collect()
}

pub(super) fn remove_variables_in(module: &mut Module, section: &str) {
    let variables = variables_in(module, section).into_iter();
    let names = Vec::from_iter(variables.map(|each| each.name().to_owned()));
    names.iter().for_each(|name| module.remove(name));
}

/// Adds zeros up to a multiple of 8, where the next variable starts.
pub(super) fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}
