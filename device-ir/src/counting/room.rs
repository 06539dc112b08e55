//! Makes room for counting code: blocks of their own on the edges where it may have to go. The
//! optimiser removes those that stay empty.

use super::flow::Flow;
use crate::Error;
use crate::ir::{Function, Operation};
use std::collections::BTreeMap;

/// Afterwards a loop is entered from a block that leads nowhere else, it is left for blocks that
/// nothing else leads to, and each way to a bare `ret` ends in a block that leads only there.
pub(super) fn make(function: &mut Function) -> Result<(), Error> {
    let flow = Flow::of(function.successors());
    let Some(flow) = flow.filter(|_| function.has_plain_edges()) else {
        return Ok(());
    };
    let only_leads_on = |block: usize| {
        flow.graph
            .successors
            .get(block)
            .is_none_or(|to| to.len() == 1)
    };
    for &target in &flow.order {
        let own_loop = flow.innermost[target].filter(|&index| flow.loops[index].header == target);
        // By the outermost loop that the edge leaves.
        let mut leaving: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut sources = Vec::new();
        for &source in &flow.predecessors[target] {
            let left = flow
                .loops_around(source)
                .take_while(|&index| !flow.contains(index, target));
            match left.last() {
                Some(index) => leaving.entry(index).or_default().push(source),
                None => sources.push(source),
            }
        }
        let entering = |source: &usize| own_loop.is_none_or(|index| !flow.contains(index, *source));
        sources.retain(entering);
        for exiting in leaving.into_values() {
            match exiting.len() == flow.predecessors[target].len() {
                true => sources = exiting,
                false if entering(&exiting[0]) => {
                    sources.push(function.split_edges(&exiting, target)?)
                }
                false => _ = function.split_edges(&exiting, target)?,
            }
        }
        sources.dedup();
        if own_loop.is_some() && !matches!(sources[..], [only] if only_leads_on(only)) {
            function.split_edges(&sources, target)?;
        }
        let is_bare_return = matches!(
            function[function.start(target)].operation,
            Operation::Return
        );
        if is_bare_return && flow.predecessors[target].len() > 1 {
            for source in sources.into_iter().filter(|&source| !only_leads_on(source)) {
                function.split_edges(&[source], target)?;
            }
        }
    }
    Ok(())
}
