//! Counts for a function's blocks that could be those of a run, and are otherwise arbitrary. Two sums
//! of blocks that are equal under them are equal in every run, but for a chance of about 2^-64.

use crate::ir::{Function, Operation};
use gpu_pgo_profraw::name_ref;
use std::collections::HashMap;

/// A way out of a scope stores a number here, goes through the scope's cleanup, and is then sent on by it.
const DESTINATION: &str = "%cleanup.dest";
pub(super) const CLEANUP: &str = "%cleanup";

/// A block. A cleanup is a node of its own for each destination, since the ways through it do not mix.
type Node = (usize, Option<u64>);

/// The number of the node for all that is outside the function.
const OUTSIDE: usize = 0;

/// `None` for a block that only an exception leads to. Like clang's mapping, this takes it that no
/// call throws, and that handlers run all the same.
pub(super) fn counts(function: &Function) -> Vec<Option<u64>> {
    let (nodes, edges) = graph(function);
    let mut counts = vec![None; function.blocks.len()];
    for (&(_, to), flow) in edges.iter().zip(flows(nodes.len(), &edges)) {
        if to != OUTSIDE {
            let count: &mut u64 = counts[nodes[to].0].get_or_insert_default();
            *count = count.wrapping_add(flow);
        }
    }
    counts
}

fn graph(function: &Function) -> (Vec<Node>, Vec<(usize, usize)>) {
    let successors = function.successors();
    let is_handler = |label: &str| label.trim_end_matches(char::is_numeric) == "%catch";
    let handlers = (0..function.blocks.len()).filter(|&at| is_handler(&function.blocks[at].label));
    let entries = Vec::from_iter([0].into_iter().chain(handlers).map(|block| (block, None)));
    let (mut nodes, mut numbers, mut edges) = (vec![(0, None)], HashMap::new(), Vec::new());
    let mut from = OUTSIDE;
    while let Some(&node) = nodes.get(from) {
        let targets = match from {
            OUTSIDE => entries.clone(),
            _ => next_nodes(function, node, &successors[node.0]),
        };
        edges.extend(targets.is_empty().then_some((from, OUTSIDE)));
        for target in targets {
            let to = *numbers.entry(target).or_insert_with(|| {
                nodes.push(target);
                nodes.len() - 1
            });
            edges.push((from, to));
        }
        from += 1;
    }
    (nodes, edges)
}

fn next_nodes(function: &Function, (block, arrived_with): Node, successors: &[usize]) -> Vec<Node> {
    let block = &function.blocks[block];
    let mut stores = block.instructions.iter().rev();
    let stored = stores.find_map(|at| match &at.operation {
        Operation::Store { value, pointer, .. } if pointer.text.starts_with(DESTINATION) => {
            value.as_int()
        }
        _ => None,
    });
    let (destination, end) = (stored.or(arrived_with), block.terminator());
    let sends_on = end.locals().any(|name| name.starts_with(DESTINATION));
    let chosen = match end.opcode() {
        "invoke" => Some(0),
        "switch" if sends_on => destination.map(|number| end.switch_edge(number)),
        _ => None,
    };
    let taken = chosen.and_then(|edge| successors.get(edge..=edge));
    let node = |&next: &usize| {
        let is_cleanup = function.blocks[next].label.starts_with(CLEANUP);
        (next, destination.filter(|_| is_cleanup))
    };
    taken.unwrap_or(successors).iter().map(node).collect()
}

/// For each edge, such that as much leaves a node as enters it. The first edge into each node is one
/// of a tree. All others are free, and the tree's follow from those, leaves first.
fn flows(nodes: usize, edges: &[(usize, usize)]) -> Vec<u64> {
    let (mut flows, mut tree) = (vec![0; edges.len()], Vec::new());
    let mut lacking = vec![0_u64; nodes];
    for (edge, &(from, to)) in edges.iter().enumerate() {
        // Nodes are numbered as they are first reached.
        if to == tree.len() + 1 {
            tree.push(edge);
        } else {
            flows[edge] = name_ref(&edge.to_string());
            lacking[from] = lacking[from].wrapping_add(flows[edge]);
            lacking[to] = lacking[to].wrapping_sub(flows[edge]);
        }
    }
    for &edge in tree.iter().rev() {
        let (from, to) = edges[edge];
        flows[edge] = lacking[to];
        lacking[from] = lacking[from].wrapping_add(flows[edge]);
    }
    flows
}
