//! Mends the host's half of a relocatable HIP unit.
//!
//! clang 23 registers such a unit's counters in a list of constructors of its own. If the unit has
//! other constructors, the two lists collide, one is renamed, and the back end refuses it.

use crate::error::Error;
use crate::ir::{Module, Value, Variable};
use crate::names::CONSTRUCTORS;

/// Leaves one list, under LLVM's name for it.
pub(crate) fn merge_lists(module: &mut Module) -> Result<(), Error> {
    let (mut names, mut entries) = (Vec::new(), Vec::new());
    for (_, list) in module.variables() {
        if list.name().starts_with(CONSTRUCTORS) {
            names.push(list.name().to_owned());
            entries.extend(list.elements()?);
        }
    }
    if names == [CONSTRUCTORS] {
        return Ok(());
    }
    names.iter().for_each(|name| module.remove(name));
    if let Some(first) = entries.first() {
        let merged = Value::array(&first.ty, &entries);
        let kind = ["appending", "global"];
        module.set_variable(Variable::define(CONSTRUCTORS, kind, 0, &merged, "")?);
    }
    Ok(())
}
