//! The variables that hold the functions' mappings.

use crate::error::Error;
use crate::ir::{Module, Type, Value};
use crate::names::{MAPPING_PREFIX, UNEMITTED_NAMES};
use gpu_pgo_contract::coverage_mapping::Mapping;
use std::collections::{HashMap, HashSet};

pub(super) struct Record {
    variable: String,
    pub(super) mapping: Mapping,
}

fn is_emitted(record_name: &str) -> bool {
    record_name.ends_with('u')
}

/// Those of the functions that the unit emits, by the hash of the function's name.
pub(super) fn all(module: &Module) -> Result<HashMap<u64, Record>, Error> {
    let mut records = HashMap::new();
    for (_, variable) in module.variables() {
        if !variable.name().starts_with(MAPPING_PREFIX) || !is_emitted(variable.name()) {
            continue;
        }
        let read = |fields: &[Value]| {
            let [name_ref, _size, _hash, _files, encoded] = fields else {
                return None;
            };
            Some((name_ref.as_int()?, Mapping::decode(&encoded.to_bytes()?)?))
        };
        let (name_ref, mapping) =
            read(&variable.elements()?).ok_or_else(|| variable.error("a coverage mapping"))?;
        let variable = variable.name().to_owned();
        records.insert(name_ref, Record { variable, mapping });
    }
    Ok(records)
}

impl Record {
    /// With no mapping, the function is left out of reports.
    pub(super) fn replace(&self, module: &mut Module, new: Option<&Mapping>) -> Result<(), Error> {
        let Some(mapping) = new else {
            return remove(module, HashSet::from([self.variable.clone()]));
        };
        let Some((_, variable)) = module.variable_named(&self.variable) else {
            return Ok(());
        };
        let (mut fields, encoded) = (variable.elements()?, mapping.encode());
        fields[1] = Value::int(32, encoded.len() as u64);
        fields[4] = Value::bytes(&encoded);
        let Value { ty, text } = Value::structure(&fields);
        let packed = Value::new(Type::Other(format!("<{ty}>").into()), format!("<{text}>"));
        module.set_variable(variable.with_initializer(&packed)?);
        Ok(())
    }
}

fn remove(module: &mut Module, variables: HashSet<String>) -> Result<(), Error> {
    module.release(|name| variables.contains(name))?;
    variables.iter().for_each(|name| module.remove(name));
    Ok(())
}

/// A device unit maps every function that it sees and does not emit as never run, and those are
/// mostly the host's. The host's unit maps them all too.
pub(in crate::openmp) fn drop_unemitted(module: &mut Module) -> Result<(), Error> {
    let names = module.variables().map(|(_, variable)| variable.name());
    let records = names.filter(|name| name.starts_with(MAPPING_PREFIX) && !is_emitted(name));
    let mut unwanted = HashSet::from_iter(records.map(str::to_owned));
    if let Some((_, list)) = module.variable_named(UNEMITTED_NAMES) {
        unwanted.extend(list.elements()?.iter().filter_map(Value::underlying_global));
        unwanted.insert(UNEMITTED_NAMES.into());
    }
    remove(module, unwanted)
}
