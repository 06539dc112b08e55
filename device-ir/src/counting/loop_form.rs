//! Splits the edges on which counting code may have to go, much as LLVM's `loop-simplify` does. The
//! optimiser removes the new blocks that stay empty.

use super::analysis::cfg::Cfg;
use crate::error::Error;
use crate::ir::{Function, Operation};
use std::collections::BTreeMap;

/// Gives each loop a preheader and dedicated exits, and splits the critical edges into a block that
/// only returns. A function that is irreducible, or whose edges cannot be split, stays as it is.
pub(super) fn establish(function: &mut Function) -> Result<(), Error> {
    let cfg = Cfg::with_loops_only(function.successors());
    let Some(cfg) = cfg.filter(|_| function.can_split_edges()) else {
        return Ok(());
    };
    // The graph lacks the blocks that are added here, which all have one.
    let has_one_successor =
        |block: usize| (cfg.graph.successors.get(block)).is_none_or(|to| to.len() == 1);
    for &target in &cfg.rpo {
        let headed_loop = cfg.innermost[target].filter(|&index| cfg.loops[index].header == target);
        // The predecessors whose edge leaves a loop, by the outermost that it leaves, and the others.
        let mut exiting: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut sources = Vec::new();
        for &source in &cfg.predecessors[target] {
            let around = cfg.loops_around(source);
            match around
                .take_while(|&index| !cfg.contains(index, target))
                .last()
            {
                Some(index) => exiting.entry(index).or_default().push(source),
                None => sources.push(source),
            }
        }
        let is_no_latch =
            |source: &usize| headed_loop.is_none_or(|index| !cfg.contains(index, *source));
        sources.retain(is_no_latch);
        for blocks in exiting.into_values() {
            let is_dedicated = blocks.len() == cfg.predecessors[target].len();
            match is_dedicated {
                true => sources = blocks,
                false if is_no_latch(&blocks[0]) => {
                    sources.push(function.split_edges(&blocks, target)?)
                }
                false => _ = function.split_edges(&blocks, target)?,
            }
        }
        // By now these are all of the target's predecessors, but for latches.
        sources.dedup();
        let has_preheader = matches!(sources[..], [only] if has_one_successor(only));
        if headed_loop.is_some() && !has_preheader {
            function.split_edges(&sources, target)?;
        }
        let first = &function[function.start(target)];
        if matches!(first.operation, Operation::Return) && cfg.predecessors[target].len() > 1 {
            for source in sources.into_iter().filter(|&from| !has_one_successor(from)) {
                function.split_edges(&[source], target)?;
            }
        }
    }
    Ok(())
}
