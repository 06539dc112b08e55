//! A function's blocks as a bare graph. A block is a number here, and block 0 is the entry.

pub(crate) struct Graph {
    /// Those of each block, once for each edge.
    pub(crate) successors: Vec<Vec<usize>>,
    /// Whether a thread may leave the function in each block. A block that is no exit and has no
    /// successor traps. It is ignored, since a trap loses all counts anyway.
    pub(crate) is_exit: Vec<bool>,
}

/// Each block's predecessors among `blocks`, once for each edge.
pub(crate) fn predecessors(
    successors: &[Vec<usize>],
    blocks: impl Iterator<Item = usize>,
) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for block in blocks {
        for &successor in &successors[block] {
            predecessors[successor].push(block);
        }
    }
    predecessors
}

/// The blocks that the entry reaches. Each comes before its successors, but for back edges.
pub(crate) fn reverse_post_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    let mut order = Vec::new();
    let mut path = vec![(0, successors[0].iter().rev())];
    seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                path.push((next, successors[next].iter().rev()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
