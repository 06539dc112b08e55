//! Moves the coverage mapping from a unit's device compiles to its host compile.
//!
//! The host side adds each device side's mapping to its own object twice: to LLVM's sections, for
//! `llvm-cov`, and whole to a section of its own, so that a report can tell the sides apart.

use super::mapping_object::Mapping;
use super::{NAMES_SECTION, in_section, names_in, pad};
use crate::Error;
use crate::ir::{Module, Value, Variable};

const FILES_SECTION: &str = "__llvm_covmap";
const FUNCTIONS_SECTION: &str = "__llvm_covfun";

/// The host's section, and the device variable that stands in for it where there is no host side.
pub(super) const VARIABLE: &str = "__gpu_pgo_cuda_mapping";

/// Takes the mapping out of a device module, as an entry.
pub(super) fn take(module: &mut Module, architecture: &str) -> Result<Option<Vec<u8>>, Error> {
    let joined = |section: &str| {
        let mut bytes = Vec::new();
        for variable in in_section(module, section) {
            bytes.extend(variable.bytes()?);
            pad(&mut bytes);
        }
        Ok::<_, Error>(bytes)
    };
    let mapping = Mapping {
        files: joined(FILES_SECTION)?,
        functions: joined(FUNCTIONS_SECTION)?,
        names: joined(NAMES_SECTION)?,
    };
    for section in [FILES_SECTION, FUNCTIONS_SECTION] {
        (names_in(module, section).iter()).for_each(|name| module.remove(name));
    }
    Ok((!mapping.functions.is_empty()).then(|| mapping.to_entry(architecture)))
}

/// `llvm-cov` keeps a function's first mapping, so the order of the entries matters.
pub(crate) fn receive(module: &mut Module, entries: &[Vec<u8>]) -> Result<(), Error> {
    let mut mappings: Vec<Mapping> = Vec::new();
    for entry in entries {
        let mapping = Mapping::from_entry(entry)
            .ok_or_else(|| Error("the device code's coverage mapping is damaged".into()))?;
        if !mappings.contains(&mapping) {
            mappings.push(mapping);
        }
    }
    if mappings.is_empty() {
        return Ok(());
    }
    let all =
        |part: fn(&Mapping) -> &[u8]| mappings.iter().flat_map(part).copied().collect::<Vec<u8>>();
    extend_section(module, FILES_SECTION, &all(|mapping| &mapping.files))?;
    extend_section(module, NAMES_SECTION, &all(|mapping| &mapping.names))?;
    add_to_section(
        module,
        FUNCTIONS_SECTION,
        &all(|mapping| &mapping.functions),
    )?;
    add_to_section(module, VARIABLE, &entries.concat())
}

fn add_to_section(module: &mut Module, section: &str, bytes: &[u8]) -> Result<(), Error> {
    let alignment = if section == NAMES_SECTION { 1 } else { 8 };
    let address = module.set_variable(Variable::define(
        &format!("gpu_pgo.{section}"),
        ["private", "constant"],
        0,
        &Value::bytes(bytes),
        &format!(", section \"{section}\", align {alignment}"),
    )?);
    module.retain(&[address])
}

/// A second variable would get a second section, and `llvm-cov` refuses an object with two.
fn extend_section(module: &mut Module, section: &str, more: &[u8]) -> Result<(), Error> {
    let Some(old) = in_section(module, section).pop() else {
        return add_to_section(module, section, more);
    };
    let mut bytes = old.bytes()?;
    pad(&mut bytes);
    bytes.extend(more);
    module.set_variable(old.with_initializer(&Value::bytes(&bytes))?);
    Ok(())
}
