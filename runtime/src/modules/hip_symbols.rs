//! The device symbols that one module registered with HIP, by which its images can be known.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct HipSymbols {
    /// The names of the units' tables, with the host variable that stands for each.
    tables: BTreeMap<Vec<u8>, usize>,
    /// Those variables that clang also registered with us, as shadows.
    shadows: BTreeSet<usize>,
    /// One kernel of each fat binary.
    kernels: BTreeSet<Vec<u8>>,
}

impl HipSymbols {
    pub fn add_table(&mut self, name: &[u8], variable: usize) {
        self.tables.insert(name.to_vec(), variable);
    }

    pub fn add_shadow(&mut self, variable: usize) {
        self.shadows.insert(variable);
    }

    pub fn add_kernel(&mut self, name: &[u8]) {
        self.kernels.insert(name.to_vec());
    }

    pub(super) fn has_table(&self, name: &[u8]) -> bool {
        self.tables.contains_key(name)
    }

    pub(super) fn has_kernel(&self, name: &[u8]) -> bool {
        self.kernels.contains(name)
    }

    pub(super) fn shadow_of(&self, table: &[u8]) -> Option<usize> {
        let variable = self.tables.get(table).copied();
        variable.filter(|variable| self.shadows.contains(variable))
    }
}
