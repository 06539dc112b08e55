//! Moves the coverage mapping from a unit's device compiles to its host compile.
//!
//! The host side adds each device side's mapping to its own object twice: to LLVM's sections, for
//! `llvm-cov`, and whole to a section of its own, so that a report can tell the sides apart.

use super::mapping_object::Mapping;
use super::sections::{pad, remove_variables_in, variables_in};
use crate::error::Error;
use crate::ir::{Module, Value, Variable};
use gpu_pgo_contract::cuda_mapping::{self, Entry};
use gpu_pgo_contract::llvm::section::{MAPPING_FILES, MAPPING_FUNCTIONS, NAMES};

/// Takes the mapping out of a device module, as an encoded [`Entry`]. `None` if it has
/// neither a mapping nor a list of kernels.
pub(super) fn take(
    module: &mut Module,
    architecture: &str,
    kernels: Option<Vec<u8>>,
) -> Result<Option<Vec<u8>>, Error> {
    let joined = |section: &str| {
        let mut bytes = Vec::new();
        for variable in variables_in(module, section) {
            bytes.extend(variable.bytes()?);
            pad(&mut bytes);
        }
        Ok::<_, Error>(bytes)
    };
    let mapping = Mapping {
        files: joined(MAPPING_FILES)?,
        functions: joined(MAPPING_FUNCTIONS)?,
        names: joined(NAMES)?,
    };
    remove_variables_in(module, MAPPING_FILES);
    remove_variables_in(module, MAPPING_FUNCTIONS);
    Ok(
        (!mapping.functions.is_empty() || kernels.is_some()).then(|| {
            let object = &mapping.to_object(&kernels.unwrap_or_default());
            let entry = Entry {
                architecture,
                object,
            };
            entry.encode()
        }),
    )
}

/// Adds what [`take`] gave to a host module. `llvm-cov` keeps a function's first mapping, so the
/// order of the entries matters.
pub(crate) fn receive(module: &mut Module, entries: &[Vec<u8>]) -> Result<(), Error> {
    let mut mappings: Vec<Mapping> = Vec::new();
    for entry in entries {
        let mapping = Entry::decode(entry)
            .and_then(|entry| Mapping::from_object(entry.object))
            .ok_or_else(|| Error("the device code's coverage mapping is damaged".into()))?;
        if !mapping.functions.is_empty() && !mappings.contains(&mapping) {
            mappings.push(mapping);
        }
    }
    if !entries.is_empty() {
        add_to_section(module, cuda_mapping::SECTION, &entries.concat())?;
    }
    if mappings.is_empty() {
        return Ok(());
    }
    let all =
        |part: fn(&Mapping) -> &[u8]| mappings.iter().flat_map(part).copied().collect::<Vec<u8>>();
    extend_section(module, MAPPING_FILES, &all(|mapping| &mapping.files))?;
    extend_section(module, NAMES, &all(|mapping| &mapping.names))?;
    let functions = all(|mapping| &mapping.functions);
    add_to_section(module, MAPPING_FUNCTIONS, &functions)
}

/// Puts the bytes in a new variable.
fn add_to_section(module: &mut Module, section: &str, bytes: &[u8]) -> Result<(), Error> {
    let alignment = if section == NAMES { 1 } else { 8 };
    let address = module.set_variable(Variable::define(
        &format!("gpu_pgo.{section}"),
        ["private", "constant"],
        0,
        &Value::bytes(bytes),
        &format!(", section \"{section}\", align {alignment}"),
    )?);
    module.retain(&[address])
}

/// Appends the bytes to the section's variable, if it has one. A second variable would get a second
/// section of that name, and `llvm-cov` 23 refuses an object with two.
fn extend_section(module: &mut Module, section: &str, more: &[u8]) -> Result<(), Error> {
    let Some(old) = variables_in(module, section).pop() else {
        return add_to_section(module, section, more);
    };
    let mut bytes = old.bytes()?;
    pad(&mut bytes);
    bytes.extend(more);
    module.set_variable(old.with_initializer(&Value::bytes(&bytes))?);
    Ok(())
}
