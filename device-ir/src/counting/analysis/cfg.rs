//! Dominators, loops, post-dominators and control equivalence. Blocks and loops are numbers here.
//!
//! Two blocks are *control-equivalent* if the first dominates the second and the second
//! post-dominates the first. Both must have the same innermost loop, and only one iteration of it
//! is looked at. The same threads then run both, equally often.

use super::graph::{Graph, predecessors, reverse_post_order};

pub(crate) struct Loop {
    pub(crate) header: usize,
    pub(crate) parent: Option<usize>,
    latches: Vec<usize>,
    /// In reverse post-order, with those of inner loops.
    pub(crate) blocks: Vec<usize>,
}

/// A reducible control-cfg graph, and what is known of it. Most lists have an entry for each block.
pub(crate) struct Cfg {
    pub(crate) graph: Graph,
    pub(crate) predecessors: Vec<Vec<usize>>,
    /// The reachable blocks in reverse post-order.
    pub(crate) rpo: Vec<usize>,
    /// Each block's place in `rpo`, or `usize::MAX` if it is unreachable.
    pub(crate) rpo_index: Vec<usize>,
    /// The immediate dominator.
    pub(crate) dominator: Vec<usize>,
    /// A loop comes before those inside it.
    pub(crate) loops: Vec<Loop>,
    /// The innermost loop that holds the block.
    pub(crate) innermost: Vec<Option<usize>>,
    /// The nearest post-dominator with the same innermost loop, within one iteration of that.
    pub(crate) post_dominator: Vec<Option<usize>>,
    /// The first of the blocks that are control-equivalent to this one. It stands for them all.
    pub(crate) first_equivalent: Vec<usize>,
}

/// A block's immediate post-dominator, within one iteration of a loop or within the function.
#[derive(Clone, Copy, PartialEq)]
enum PostDominator {
    Block(usize),
    /// Its paths meet only at the end of the iteration, or of the function.
    End,
    /// No path gets there: each traps, or goes round an inner loop again.
    NoPath,
}

impl Cfg {
    /// For a caller that wants no post-dominators: every block is taken for an exit.
    pub(crate) fn with_loops_only(successors: Vec<Vec<usize>>) -> Option<Self> {
        let is_exit = vec![true; successors.len()];
        Self::new(Graph {
            successors,
            is_exit,
        })
    }

    /// `None` if the graph is irreducible: a cycle can be entered at two blocks.
    pub(crate) fn new(graph: Graph) -> Option<Self> {
        let count = graph.successors.len();
        let rpo = reverse_post_order(&graph.successors);
        let mut rpo_index = vec![usize::MAX; count];
        for (place, &block) in rpo.iter().enumerate() {
            rpo_index[block] = place;
        }
        let predecessors = predecessors(&graph.successors, rpo.iter().copied());
        let mut cfg = Self {
            graph,
            predecessors,
            rpo,
            rpo_index,
            dominator: vec![0; count],
            loops: Vec::new(),
            innermost: vec![None; count],
            post_dominator: vec![None; count],
            first_equivalent: (0..count).collect(),
        };
        cfg.find_dominators();
        cfg.find_loops()?;
        cfg.find_post_dominators();
        cfg.find_equivalents();
        Some(cfg)
    }

    fn dominates(&self, above: usize, mut block: usize) -> bool {
        while self.rpo_index[block] > self.rpo_index[above] {
            block = self.dominator[block];
        }
        block == above
    }

    /// The loops that hold the block, from the innermost outwards.
    pub(crate) fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    /// Whether the loop `outer` holds the block. One that was added after the analysis lies in none.
    pub(crate) fn contains(&self, outer: usize, block: usize) -> bool {
        block < self.rpo_index.len() && self.loops_around(block).any(|around| around == outer)
    }

    /// The one block outside the loop that leads into it, if it leads nowhere else.
    pub(crate) fn preheader(&self, index: usize) -> Option<usize> {
        let header = self.loops[index].header;
        let block = self.dominator[header];
        (self.graph.successors[block] == [header]).then_some(block)
    }

    /// The block where the threads that enter a loop together are together again: the
    /// post-dominator of its preheader.
    pub(crate) fn after_loop(&self, index: usize) -> Option<usize> {
        self.post_dominator[self.preheader(index)?]
    }

    /// Whether the block dominates every latch of the loop.
    pub(crate) fn runs_every_iteration(&self, block: usize, index: usize) -> bool {
        let mut latches = self.loops[index].latches.iter();
        latches.all(|&latch| self.dominates(block, latch))
    }

    /// The blocks outside the loop that it branches to.
    pub(crate) fn exit_blocks(&self, index: usize) -> Vec<usize> {
        let blocks = self.loops[index].blocks.iter();
        let mut exits: Vec<usize> = blocks
            .flat_map(|&block| self.graph.successors[block].iter().copied())
            .filter(|&block| !self.contains(index, block))
            .collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// The blocks that `starts` reach, with themselves, on paths that do not enter `stop`.
    pub(crate) fn reachable(&self, starts: &[usize], stop: Option<usize>) -> Vec<usize> {
        let mut seen = std::collections::BTreeSet::new();
        let mut pending = starts.to_vec();
        while let Some(block) = pending.pop() {
            if Some(block) != stop && seen.insert(block) {
                pending.extend(&self.graph.successors[block]);
            }
        }
        seen.into_iter().collect()
    }

    /// One pass that ignores back edges. That is right for a reducible graph, and `find_loops`
    /// refuses any other.
    fn find_dominators(&mut self) {
        for &block in &self.rpo[1..] {
            let earlier = self.predecessors[block].iter().copied();
            let common = |mut left: usize, mut right: usize| {
                while left != right {
                    match self.rpo_index[left] > self.rpo_index[right] {
                        true => left = self.dominator[left],
                        false => right = self.dominator[right],
                    }
                }
                left
            };
            let found = earlier
                .filter(|&from| self.rpo_index[from] < self.rpo_index[block])
                .reduce(common);
            self.dominator[block] = found.unwrap_or(0);
        }
    }

    /// `None` if a back edge leads to a block that does not dominate it.
    fn find_loops(&mut self) -> Option<()> {
        for &header in &self.rpo {
            let mut latches = self.predecessors[header].clone();
            latches.retain(|&from| self.rpo_index[from] >= self.rpo_index[header]);
            if latches.is_empty() {
                continue;
            }
            if !latches.iter().all(|&latch| self.dominates(header, latch)) {
                return None;
            }
            let index = Some(self.loops.len());
            let parent = std::mem::replace(&mut self.innermost[header], index);
            let mut blocks = vec![header];
            let mut pending = latches.clone();
            while let Some(block) = pending.pop() {
                if std::mem::replace(&mut self.innermost[block], index) != index {
                    blocks.push(block);
                    pending.extend(&self.predecessors[block]);
                }
            }
            blocks.sort_by_key(|&block| self.rpo_index[block]);
            self.loops.push(Loop {
                header,
                parent,
                latches,
                blocks,
            });
        }
        Some(())
    }

    /// Takes the function, and then each loop, as a graph of its own.
    fn find_post_dominators(&mut self) {
        let mut immediate = vec![PostDominator::NoPath; self.rpo_index.len()];
        for level in std::iter::once(None).chain((0..self.loops.len()).map(Some)) {
            let blocks = level.map_or(&self.rpo, |index| &self.loops[index].blocks);
            for &block in blocks.iter().rev() {
                immediate[block] = self.immediate_post_dominator(block, level, &immediate);
                if self.innermost[block] == level {
                    let onwards = |&from: &usize| match immediate[from] {
                        PostDominator::Block(next) => Some(next),
                        _ => None,
                    };
                    self.post_dominator[block] = std::iter::successors(onwards(&block), onwards)
                        .find(|&next| self.innermost[next] == level);
                }
            }
        }
    }

    fn find_equivalents(&mut self) {
        for &block in &self.rpo {
            if let Some(next) =
                self.post_dominator[block].filter(|&next| self.dominates(block, next))
            {
                self.first_equivalent[next] = self.first_equivalent[block];
            }
        }
    }

    /// Within one iteration of the loop `level`. `later` has the answers for all later blocks.
    fn immediate_post_dominator(
        &self,
        block: usize,
        level: Option<usize>,
        later: &[PostDominator],
    ) -> PostDominator {
        if self.graph.is_exit[block] {
            return PostDominator::End;
        }
        let ends_iteration = |next| {
            level.is_some_and(|at| next == self.loops[at].header || !self.contains(at, next))
        };
        let ways = self.graph.successors[block].iter().filter_map(|&next| {
            let traps = self.graph.successors[next].is_empty() && !self.graph.is_exit[next];
            if !traps && ends_iteration(next) {
                return Some(PostDominator::End);
            }
            // Going round an inner loop again opens no new way out of it.
            let goes_back = self.rpo_index[next] <= self.rpo_index[block];
            (!traps && !goes_back && later[next] != PostDominator::NoPath)
                .then_some(PostDominator::Block(next))
        });
        let common = |mut left, mut right| {
            while let (PostDominator::Block(one), PostDominator::Block(other)) = (left, right) {
                match self.rpo_index[one].cmp(&self.rpo_index[other]) {
                    std::cmp::Ordering::Equal => return left,
                    std::cmp::Ordering::Less => left = later[one],
                    std::cmp::Ordering::Greater => right = later[other],
                }
            }
            PostDominator::End
        };
        ways.reduce(common).unwrap_or(PostDominator::NoPath)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cfg(successors: &[&[usize]], exits: &[usize]) -> Option<Cfg> {
        Cfg::new(Graph {
            successors: successors.iter().map(|next| next.to_vec()).collect(),
            is_exit: (0..successors.len())
                .map(|at| exits.contains(&at))
                .collect(),
        })
    }

    #[test]
    fn the_ends_of_a_diamond_are_control_equivalent() {
        let cfg = cfg(&[&[1, 2], &[3], &[3], &[]], &[3]).unwrap();
        assert_eq!(cfg.first_equivalent, [0, 1, 2, 0]);
    }

    #[test]
    fn a_block_after_a_break_runs_less_often_than_the_header() {
        let cfg = cfg(&[&[1], &[2, 5], &[3, 4], &[4], &[1], &[]], &[5]).unwrap();
        assert_eq!(cfg.first_equivalent, [0, 1, 2, 3, 2, 0]);
        assert_eq!((cfg.preheader(0), cfg.exit_blocks(0)), (Some(0), vec![5]));
    }

    #[test]
    fn an_inner_loop_does_not_part_its_neighbours() {
        let cfg = cfg(&[&[1], &[2], &[2, 3], &[1, 4], &[]], &[4]).unwrap();
        assert_eq!(cfg.first_equivalent, [0, 1, 2, 1, 0]);
        assert_eq!(cfg.loops[1].parent, Some(0));
    }

    #[test]
    fn a_call_that_may_not_return_parts_blocks_and_a_trap_does_not() {
        let successors: &[&[usize]] = &[&[1, 2], &[], &[3], &[]];
        assert_eq!(
            cfg(successors, &[3]).unwrap().first_equivalent,
            [0, 1, 0, 0]
        );
        assert_eq!(
            cfg(successors, &[2, 3]).unwrap().first_equivalent,
            [0, 1, 0, 3]
        );
    }

    #[test]
    fn an_irreducible_graph_is_refused() {
        assert!(cfg(&[&[1, 2], &[2], &[1, 3], &[]], &[3]).is_none());
    }
}
