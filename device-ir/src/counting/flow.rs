//! The loops of a function, and which of its blocks always run together. Blocks are numbers here.

/// Block 0 is the entry.
pub(super) struct Graph {
    pub(super) successors: Vec<Vec<usize>>,
    /// Where a thread may leave the function. A block with no way on that is not one of these
    /// traps, and a trap takes all counts with it.
    pub(super) leaves: Vec<bool>,
}

pub(super) struct Loop {
    pub(super) header: usize,
    pub(super) parent: Option<usize>,
    pub(super) latches: Vec<usize>,
    /// Those of inner loops too, in reverse post-order.
    pub(super) blocks: Vec<usize>,
}

pub(super) struct Flow {
    pub(super) graph: Graph,
    pub(super) predecessors: Vec<Vec<usize>>,
    /// The reachable blocks in reverse post-order.
    pub(super) order: Vec<usize>,
    /// Each block's place in `order`.
    pub(super) rank: Vec<usize>,
    dominator: Vec<usize>,
    /// A loop comes before those inside it.
    pub(super) loops: Vec<Loop>,
    pub(super) innermost: Vec<Option<usize>>,
    /// The nearest block of the same loop that surely runs after this one, in the same iteration.
    pub(super) follower: Vec<Option<usize>>,
    /// The first of the blocks that the same threads run equally often.
    pub(super) class: Vec<usize>,
}

/// Where all paths from a block meet.
#[derive(Clone, Copy, PartialEq)]
enum Meeting {
    At(usize),
    Outside,
    /// No path gets anywhere.
    Never,
}

impl Flow {
    /// For a caller that wants only the loops.
    pub(super) fn of(successors: Vec<Vec<usize>>) -> Option<Self> {
        let leaves = vec![true; successors.len()];
        Self::new(Graph { successors, leaves })
    }

    /// Nothing if a cycle can be entered at two blocks.
    pub(super) fn new(graph: Graph) -> Option<Self> {
        let count = graph.successors.len();
        let order = reverse_post_order(&graph.successors);
        let mut rank = vec![usize::MAX; count];
        for (place, &block) in order.iter().enumerate() {
            rank[block] = place;
        }
        let predecessors = predecessors(&graph.successors, order.iter().copied());
        let mut flow = Self {
            graph,
            predecessors,
            order,
            rank,
            dominator: vec![0; count],
            loops: Vec::new(),
            innermost: vec![None; count],
            follower: vec![None; count],
            class: (0..count).collect(),
        };
        flow.find_dominators();
        flow.find_loops()?;
        flow.find_classes();
        Some(flow)
    }

    pub(super) fn dominates(&self, above: usize, mut block: usize) -> bool {
        while self.rank[block] > self.rank[above] {
            block = self.dominator[block];
        }
        block == above
    }

    /// From the block's innermost loop outwards.
    pub(super) fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    /// A block that was added since lies in no loop.
    pub(super) fn contains(&self, outer: usize, block: usize) -> bool {
        block < self.rank.len() && self.loops_around(block).any(|around| around == outer)
    }

    /// The one block outside the loop that leads into it, if it leads nowhere else.
    pub(super) fn preheader(&self, index: usize) -> Option<usize> {
        let header = self.loops[index].header;
        let block = self.dominator[header];
        (self.graph.successors[block] == [header]).then_some(block)
    }

    /// The blocks outside the loop that it branches to.
    pub(super) fn exits(&self, index: usize) -> Vec<usize> {
        let blocks = self.loops[index].blocks.iter();
        let mut exits: Vec<usize> = blocks
            .flat_map(|&block| self.graph.successors[block].iter().copied())
            .filter(|&block| !self.contains(index, block))
            .collect();
        exits.sort_unstable();
        exits.dedup();
        exits
    }

    /// The blocks on any path from `starts` that ends at `stop`, which is left out.
    pub(super) fn reachable(&self, starts: &[usize], stop: Option<usize>) -> Vec<usize> {
        let mut seen = std::collections::BTreeSet::new();
        let mut pending = starts.to_vec();
        while let Some(block) = pending.pop() {
            if Some(block) != stop && seen.insert(block) {
                pending.extend(&self.graph.successors[block]);
            }
        }
        seen.into_iter().collect()
    }

    /// Edges that go back are passed over, which is right whenever `find_loops` succeeds.
    fn find_dominators(&mut self) {
        for &block in &self.order[1..] {
            let earlier = self.predecessors[block].iter().copied();
            let common = |mut left: usize, mut right: usize| {
                while left != right {
                    match self.rank[left] > self.rank[right] {
                        true => left = self.dominator[left],
                        false => right = self.dominator[right],
                    }
                }
                left
            };
            let found = earlier
                .filter(|&from| self.rank[from] < self.rank[block])
                .reduce(common);
            self.dominator[block] = found.unwrap_or(0);
        }
    }

    fn find_loops(&mut self) -> Option<()> {
        for &header in &self.order {
            let mut latches = self.predecessors[header].clone();
            latches.retain(|&from| self.rank[from] >= self.rank[header]);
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
            blocks.sort_by_key(|&block| self.rank[block]);
            self.loops.push(Loop {
                header,
                parent,
                latches,
                blocks,
            });
        }
        Some(())
    }

    fn find_classes(&mut self) {
        let mut meetings = vec![Meeting::Never; self.rank.len()];
        for level in std::iter::once(None).chain((0..self.loops.len()).map(Some)) {
            let blocks = level.map_or(&self.order, |index| &self.loops[index].blocks);
            for &block in blocks.iter().rev() {
                meetings[block] = self.meeting(block, level, &meetings);
                if self.innermost[block] == level {
                    let onwards = |&from: &usize| match meetings[from] {
                        Meeting::At(next) => Some(next),
                        _ => None,
                    };
                    self.follower[block] = std::iter::successors(onwards(&block), onwards)
                        .find(|&next| self.innermost[next] == level);
                }
            }
        }
        for &block in &self.order {
            if let Some(next) = self.follower[block].filter(|&next| self.dominates(block, next)) {
                self.class[next] = self.class[block];
            }
        }
    }

    /// Within one iteration of the loop `level`, given the answers for all later blocks.
    fn meeting(&self, block: usize, level: Option<usize>, later: &[Meeting]) -> Meeting {
        if self.graph.leaves[block] {
            return Meeting::Outside;
        }
        let ends_iteration = |next| {
            level.is_some_and(|at| next == self.loops[at].header || !self.contains(at, next))
        };
        let ways = self.graph.successors[block].iter().filter_map(|&next| {
            let traps = self.graph.successors[next].is_empty() && !self.graph.leaves[next];
            if !traps && ends_iteration(next) {
                return Some(Meeting::Outside);
            }
            // Going round an inner loop again opens no new way out of it.
            let goes_back = self.rank[next] <= self.rank[block];
            (!traps && !goes_back && later[next] != Meeting::Never).then_some(Meeting::At(next))
        });
        let common = |mut left, mut right| {
            while let (Meeting::At(one), Meeting::At(other)) = (left, right) {
                match self.rank[one].cmp(&self.rank[other]) {
                    std::cmp::Ordering::Equal => return left,
                    std::cmp::Ordering::Less => left = later[one],
                    std::cmp::Ordering::Greater => right = later[other],
                }
            }
            Meeting::Outside
        };
        ways.reduce(common).unwrap_or(Meeting::Never)
    }
}

/// Each block's sources among `blocks`, once for each edge.
pub(super) fn predecessors(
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

pub(super) fn reverse_post_order(successors: &[Vec<usize>]) -> Vec<usize> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn flow(successors: &[&[usize]], leaves: &[usize]) -> Option<Flow> {
        Flow::new(Graph {
            successors: successors.iter().map(|next| next.to_vec()).collect(),
            leaves: (0..successors.len())
                .map(|at| leaves.contains(&at))
                .collect(),
        })
    }

    #[test]
    fn a_diamond_joins_its_head() {
        let flow = flow(&[&[1, 2], &[3], &[3], &[]], &[3]).unwrap();
        assert_eq!(flow.class, [0, 1, 2, 0]);
    }

    #[test]
    fn a_block_after_a_break_runs_less_often_than_the_header() {
        let flow = flow(&[&[1], &[2, 5], &[3, 4], &[4], &[1], &[]], &[5]).unwrap();
        assert_eq!(flow.class, [0, 1, 2, 3, 2, 0]);
        assert_eq!((flow.preheader(0), flow.exits(0)), (Some(0), vec![5]));
    }

    #[test]
    fn an_inner_loop_does_not_part_its_neighbours() {
        let flow = flow(&[&[1], &[2], &[2, 3], &[1, 4], &[]], &[4]).unwrap();
        assert_eq!(flow.class, [0, 1, 2, 1, 0]);
        assert_eq!(flow.loops[1].parent, Some(0));
    }

    #[test]
    fn a_call_that_may_not_return_parts_blocks_and_a_trap_does_not() {
        let successors: &[&[usize]] = &[&[1, 2], &[], &[3], &[]];
        assert_eq!(flow(successors, &[3]).unwrap().class, [0, 1, 0, 0]);
        assert_eq!(flow(successors, &[2, 3]).unwrap().class, [0, 1, 0, 3]);
    }

    #[test]
    fn a_cycle_with_two_entries_is_refused() {
        assert!(flow(&[&[1, 2], &[2], &[1, 3], &[]], &[3]).is_none());
    }
}
