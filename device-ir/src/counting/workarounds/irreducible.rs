//! Gives every cycle of NVIDIA code a single entry, as LLVM's `fix-irreducible` would.
//!
//! Around a cycle with two, `ptxas` 12.9 lets the parts of a divided warp overwrite each other's
//! uniform registers, which hold the cells' address. Counts then went astray on an H100.
//! `tests-gpu/cuda/two-entry-cycles.cu` has such cycles.

use crate::counting::analysis::cfg::Cfg;
use crate::counting::analysis::graph::{predecessors, reverse_post_order};
use crate::error::Error;
use crate::ir::{Module, Symbol};
use std::collections::BTreeSet;

pub(crate) fn make_reducible(module: &mut Module, functions: &[Symbol]) -> Result<(), Error> {
    for &symbol in functions {
        let function = module.function_mut(symbol);
        while function.can_split_edges() && Cfg::with_loops_only(function.successors()).is_none() {
            let successors = function.successors();
            let sources = predecessors(&successors, 0..successors.len());
            let entries = entries_of_a_cycle(&successors).into_iter();
            let with_sources = |entry: usize| {
                let sources = BTreeSet::from_iter(sources[entry].iter().copied());
                (entry, Vec::from_iter(sources))
            };
            function.route_through_hub(&Vec::from_iter(entries.map(with_sources)))?;
        }
    }
    Ok(())
}

/// The entries of an outermost cycle that has several.
fn entries_of_a_cycle(successors: &[Vec<usize>]) -> Vec<usize> {
    let order = reverse_post_order(successors);
    let sources = predecessors(successors, order.iter().copied());
    // A block heads the cycle of those that it reaches, and is reached from, without going through
    // an earlier block. Such a cycle's other entries come from outside it.
    let mut is_earlier = vec![false; successors.len()];
    for &head in &order {
        let reach = |edges: &[Vec<usize>]| {
            let (mut seen, mut pending) = (BTreeSet::new(), edges[head].clone());
            while let Some(block) = pending.pop() {
                if !is_earlier[block] && seen.insert(block) {
                    pending.extend(&edges[block]);
                }
            }
            seen
        };
        let leading_back = reach(&sources);
        if leading_back.contains(&head) {
            let cycle = &leading_back & &reach(successors);
            let is_entry = |&block: &usize| sources[block].iter().any(|from| !cycle.contains(from));
            let entries = Vec::from_iter(cycle.iter().copied().filter(is_entry));
            if entries.len() > 1 {
                return entries;
            }
        }
        is_earlier[head] = true;
    }
    unreachable!("an irreducible graph has such a cycle")
}
