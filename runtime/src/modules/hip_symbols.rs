//! The device symbols that each module registered with HIP, by which its images can be known.

use super::{Module, registry};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Default)]
pub struct Marks {
    /// The names of the units' tables, with the host variable that stands for each.
    tables: BTreeMap<Vec<u8>, usize>,
    /// Those variables that clang registered as shadows.
    shadows: BTreeSet<usize>,
    /// One kernel of each fat binary.
    kernels: BTreeSet<Vec<u8>>,
}

pub fn add_table(module: usize, variable: usize, name: &[u8]) {
    registry()
        .marks
        .entry(module)
        .or_default()
        .tables
        .insert(name.to_vec(), variable);
}

pub fn add_shadow(module: usize, variable: usize) {
    registry()
        .marks
        .entry(module)
        .or_default()
        .shadows
        .insert(variable);
}

pub fn add_kernel(module: usize, name: &[u8]) {
    registry()
        .marks
        .entry(module)
        .or_default()
        .kernels
        .insert(name.to_vec());
}

/// The shadow by which `module` knows the table called `name`.
pub fn shadow_of(module: &Module, name: &[u8]) -> Option<usize> {
    let registry = registry();
    let marks = registry.marks.get(&module.id)?;
    marks
        .tables
        .get(name)
        .copied()
        .filter(|variable| marks.shadows.contains(variable))
}

/// The module that registered one of these tables, or else one of these kernels. A table's name is
/// unique to its unit, while several modules may hold the same kernel.
pub fn owner_of(tables: &[&[u8]], kernels: &[&[u8]]) -> Option<Arc<Module>> {
    let registry = registry();
    let find = |has_mark: &dyn Fn(&Marks) -> bool| {
        let (&id, _) = registry.marks.iter().find(|(_, marks)| has_mark(marks))?;
        registry.find(id)
    };
    find(&|marks| tables.iter().any(|name| marks.tables.contains_key(*name)))
        .or_else(|| find(&|marks| kernels.iter().any(|name| marks.kernels.contains(*name))))
}
