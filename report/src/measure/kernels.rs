//! Which functions are kernels, and which kernels are in no reported file.

use std::collections::{HashMap, HashSet};

use gpu_pgo_profraw::name_ref;

use super::demangle::kernel_symbol;
use super::export::Function;
use crate::model::Ratio;
use crate::model::instances::KernelsLeftOut;

/// The function that stands for each of the kernels that are mapped, both by the hash of their names.
/// An OpenMP kernel may have several functions, and the outermost has the shortest name.
pub fn bodies(kernels: &HashSet<u64>, functions: &[Function]) -> HashMap<u64, u64> {
    let mut longest_first = Vec::from_iter(
        functions
            .iter()
            .filter(|_| !kernels.is_empty())
            .map(|function| &function.name),
    );
    longest_first.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let pairs = longest_first
        .into_iter()
        .map(|name| (name_ref(kernel_symbol(name)), name_ref(name)));
    pairs
        .filter(|(kernel, _)| kernels.contains(kernel))
        .collect()
}

#[derive(Default)]
pub struct LeftOut {
    /// By symbol: did it run?
    pub in_system_headers: HashMap<String, bool>,
    /// By the hash of their symbols.
    pub unmapped: HashSet<u64>,
}

impl LeftOut {
    pub fn counted(&self) -> KernelsLeftOut {
        KernelsLeftOut {
            in_system_headers: Ratio::of(self.in_system_headers.values().copied()),
            unmapped: self.unmapped.len(),
        }
    }
}
