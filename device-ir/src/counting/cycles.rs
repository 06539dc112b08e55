//! Gives every cycle of NVIDIA code a single entry.
//!
//! Around a cycle with two, `ptxas` 12.9 lets the parts of a divided warp overwrite each other's
//! uniform registers, which hold the cells' address.

use super::flow::{Flow, Graph};
use super::shape;
use crate::llvm::{Machine, Module, Value};

pub(super) fn join_entries(module: Module, machine: Option<Machine>) -> Result<(), String> {
    let mut functions = module.functions();
    functions.retain(|&function| !function.is_declaration() && has_two_entries(function));
    (functions.into_iter())
        .try_for_each(|function| function.run_passes("lower-switch,fix-irreducible", machine))
}

fn has_two_entries(function: Value) -> bool {
    let blocks = function.blocks();
    let graph = Graph {
        successors: shape::successors(&blocks),
        leaves: vec![true; blocks.len()],
    };
    Flow::new(graph).is_none()
}
