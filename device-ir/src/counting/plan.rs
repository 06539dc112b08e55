//! Decides how `fast` counts each increment of a function. Nothing is changed here.
//!
//! Increments that the same threads run equally often share one tally. A tally in a loop lives in
//! a register until the loop is left. The others share registers across the wave's lanes, so that
//! one atomic instruction serves many. What fits neither goes straight to its cell.

use super::layout::{Cells, Layout};
use super::shape::Shape;
use super::sites::{self, Counter, Increment, Step};
use crate::llvm::{Module, Value};
use std::collections::{BTreeMap, HashMap};

/// Registers for one nest of loops. Those nested deepest get them first.
const MOST_REGISTERS: usize = 24;
/// Two to a lane, and 32 lanes is the smallest wave.
pub(super) const BANK_TALLIES: usize = 64;
const MOST_BANKS: usize = 4;
/// Keeps a wave's sum within a bank's 16 bits.
pub(super) const MOST_CONDITIONS: usize = 64;
const MOST_STEADY_TALLIES: usize = 3;

pub(super) struct Tally {
    pub(super) cells: Cells,
    /// Where it grows by one, if the condition holds. None is a single unconditional step.
    pub(super) conditions: Vec<(Value, Value)>,
    counters: Vec<(Counter, u32)>,
}

/// Tallies that the same threads reach equally often. The unconditional one comes first.
pub(super) struct Group {
    /// Comes before all of the group's increments.
    pub(super) at: Value,
    block: usize,
    pub(super) tallies: Vec<Tally>,
}

pub(super) enum Pace {
    /// Every iteration runs every group, so the iterations that the whole wave ran are those of
    /// the lane that ran fewest. The loop needs no vote, and the optimiser can still unroll it.
    Steady { before: Value, after: Value },
    /// Each group asks whether the wave is whole. `top` is the start of an iteration.
    Voting { top: Value, first_is_top: bool },
}

pub(super) struct LoopPlan {
    pub(super) pace: Pace,
    pub(super) groups: Vec<Group>,
}

pub(super) struct Nest {
    pub(super) loops: Vec<LoopPlan>,
    pub(super) flushes: Vec<Value>,
}

/// Groups that run at most once.
pub(super) struct Bank {
    pub(super) groups: Vec<Group>,
    pub(super) flushes: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) nests: Vec<Nest>,
    pub(super) banks: Vec<Bank>,
    pub(super) direct: Vec<Group>,
    /// Left to the standard counters.
    pub(super) plain: Vec<Increment>,
}

impl Plan {
    pub(super) fn new(
        module: Module,
        function: Value,
        shape: Option<&Shape>,
        layout: &mut Layout,
    ) -> Self {
        let mut plan = Self::default();
        match shape {
            Some(shape) => plan.arrange(module, shape),
            None => {
                for block in function.blocks() {
                    plan.group_between_calls(module, &block.instructions());
                }
            }
        }
        plan.assign_cells(layout);
        plan
    }

    /// For code where any call may be the thread's last.
    fn group_between_calls(&mut self, module: Module, instructions: &[Value]) {
        let parts = |&at: &Value| at.callee().is_some() && sites::increment(module, at).is_none();
        for run in instructions.split(parts) {
            let increments = run.iter().filter_map(|&at| sites::increment(module, at));
            let group = self.group(0, increments);
            self.direct.extend(group);
        }
    }

    fn group(
        &mut self,
        block: usize,
        increments: impl IntoIterator<Item = Increment>,
    ) -> Option<Group> {
        let mut at = None;
        let mut always = Tally::new();
        let mut places = HashMap::new();
        let mut sometimes: Vec<Tally> = Vec::new();
        let mut open = HashMap::new();
        for increment in increments {
            match (increment.counter, increment.step) {
                (Some(counter), Step::One) => {
                    let place = *places.entry(counter).or_insert_with(|| {
                        always.counters.push((counter, 0));
                        always.counters.len() - 1
                    });
                    always.counters[place].1 += 1;
                }
                (Some(counter), Step::If(condition)) => {
                    let place = *open.entry(counter).or_insert_with(|| {
                        sometimes.push(Tally::new());
                        sometimes.len() - 1
                    });
                    let tally = &mut sometimes[place];
                    tally.counters = vec![(counter, 1)];
                    tally.conditions.push((increment.at, condition));
                    if tally.conditions.len() == MOST_CONDITIONS {
                        open.remove(&counter);
                    }
                }
                _ => {
                    self.plain.push(increment);
                    continue;
                }
            }
            at.get_or_insert(increment.at);
        }
        let always = Some(always).filter(|tally| !tally.counters.is_empty());
        Some(Group {
            at: at?,
            block,
            tallies: always.into_iter().chain(sometimes).collect(),
        })
    }

    fn arrange(&mut self, module: Module, shape: &Shape) {
        let flow = &shape.flow;
        let mut classes: BTreeMap<usize, (usize, Vec<Increment>)> = BTreeMap::new();
        for (number, block) in shape.blocks.iter().enumerate() {
            if flow.rank[number] == usize::MAX {
                self.group_between_calls(module, &block.instructions());
            }
        }
        for &block in &flow.order {
            let instructions = shape.blocks[block].instructions();
            let end = shape.end(block);
            let end = instructions.iter().position(|&at| at == end).unwrap_or(0);
            self.group_between_calls(module, &instructions[end..]);
            for increment in instructions[..end]
                .iter()
                .filter_map(|&at| sites::increment(module, at))
            {
                let class = classes.entry(flow.rank[flow.class[block]]);
                class.or_insert((block, Vec::new())).1.push(increment);
            }
        }

        let is_closed: Vec<bool> = (flow.loops.iter())
            .map(|each| each.blocks.iter().all(|&block| !flow.graph.leaves[block]))
            .collect();
        let mut once = Vec::new();
        let mut nests: BTreeMap<usize, Vec<Group>> = BTreeMap::new();
        for (block, increments) in classes.into_values() {
            let Some(group) = self.group(block, increments) else {
                continue;
            };
            let root = flow
                .loops_around(block)
                .take_while(|&index| is_closed[index])
                .last();
            match root {
                Some(root) => nests.entry(root).or_default().push(group),
                None if flow.innermost[block].is_none() => once.push(group),
                None => self.direct.push(group),
            }
        }
        for (root, groups) in nests {
            self.add_nest(module, shape, root, groups);
        }
        self.add_banks(shape, once);
    }

    fn add_nest(&mut self, module: Module, shape: &Shape, root: usize, mut groups: Vec<Group>) {
        let flow = &shape.flow;
        groups.sort_by_key(|group| std::cmp::Reverse(flow.loops_around(group.block).count()));
        let mut registers = 0;
        let mut by_loop: BTreeMap<usize, Vec<Group>> = BTreeMap::new();
        for group in groups {
            match flow.innermost[group.block] {
                Some(index) if registers + group.tallies.len() <= MOST_REGISTERS => {
                    registers += group.tallies.len();
                    by_loop.entry(index).or_default().push(group);
                }
                _ => self.direct.push(group),
            }
        }
        let loops = by_loop.into_iter().map(|(index, groups)| LoopPlan {
            pace: pace(module, shape, index, &groups),
            groups,
        });
        let after = shape
            .after_loop(root)
            .map_or_else(|| flow.exits(root), |block| vec![block]);
        self.nests.push(Nest {
            loops: loops.collect(),
            flushes: after
                .iter()
                .map(|&block| shape.blocks[block].start())
                .collect(),
        });
    }

    fn add_banks(&mut self, shape: &Shape, mut groups: Vec<Group>) {
        groups.sort_by_key(|group| shape.flow.rank[group.block]);
        let mut batches: Vec<Vec<Group>> = Vec::new();
        let mut room = 0;
        for group in groups {
            if group.tallies.len() > BANK_TALLIES {
                self.direct.push(group);
                continue;
            }
            if group.tallies.len() > room {
                batches.push(Vec::new());
                room = BANK_TALLIES;
            }
            room -= group.tallies.len();
            batches.last_mut().expect("just opened").push(group);
        }
        for groups in batches {
            // A condition may lie in a later block of its group's class.
            let classes: Vec<usize> = groups
                .iter()
                .map(|group| shape.flow.class[group.block])
                .collect();
            let mut blocks = shape.flow.order.clone();
            blocks.retain(|&block| classes.contains(&shape.flow.class[block]));
            let shared = groups
                .iter()
                .map(|group| group.tallies.len())
                .sum::<usize>()
                > 1;
            match shape.last_places(&blocks) {
                Some(flushes) if shared && self.banks.len() < MOST_BANKS => {
                    self.banks.push(Bank { groups, flushes });
                }
                _ => self.direct.extend(groups),
            }
        }
    }

    /// Cells that are written together are neighbours.
    fn assign_cells(&mut self, layout: &mut Layout) {
        for bank in &mut self.banks {
            let tallies: Vec<_> = bank
                .groups
                .iter_mut()
                .flat_map(|group| &mut group.tallies)
                .collect();
            let (whole, partial) = (layout.reserve(tallies.len()), layout.reserve(tallies.len()));
            for (tally, place) in tallies.into_iter().zip(0..) {
                tally.assign(whole + place, partial + place, layout);
            }
        }
        let loops = self.nests.iter_mut().flat_map(|nest| &mut nest.loops);
        let groups = loops
            .flat_map(|each| &mut each.groups)
            .chain(&mut self.direct);
        for tally in groups.flat_map(|group| &mut group.tallies) {
            let first = layout.reserve(2);
            tally.assign(first, first + 1, layout);
        }
    }
}

impl LoopPlan {
    pub(super) fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.groups.iter().flat_map(|group| &group.tallies)
    }
}

impl Tally {
    fn new() -> Self {
        Self {
            cells: Cells {
                whole: 0,
                partial: 0,
            },
            conditions: Vec::new(),
            counters: Vec::new(),
        }
    }

    fn assign(&mut self, whole: u32, partial: u32, layout: &mut Layout) {
        self.cells = Cells { whole, partial };
        for &(counter, factor) in &self.counters {
            layout.add_term(counter, self.cells, factor);
        }
    }
}

fn pace(module: Module, shape: &Shape, index: usize, groups: &[Group]) -> Pace {
    let flow = &shape.flow;
    let this = &flow.loops[index];
    let is_steady = |group: &Group| {
        group
            .tallies
            .iter()
            .all(|tally| tally.conditions.is_empty())
            && this
                .latches
                .iter()
                .all(|&latch| flow.dominates(group.block, latch))
    };
    if let (Some(before), Some(after)) = (flow.preheader(index), shape.after_loop(index))
        && flow.class[before] == flow.class[after]
        && groups.len() <= MOST_STEADY_TALLIES
        && groups.iter().all(is_steady)
        && this
            .blocks
            .iter()
            .all(|&block| flow.innermost[block] == Some(index))
    {
        // The lanes wait for each other after the loop, so none may wait for another within it.
        let is_ours = |at| sites::increment(module, at).is_some();
        let between = flow.reachable(&[this.header], Some(after));
        if !between
            .iter()
            .any(|&block| shape.may_wait_in(block, is_ours))
        {
            return Pace::Steady {
                before: shape.blocks[before].terminator(),
                after: shape.blocks[after].start(),
            };
        }
    }
    let first = &groups[0];
    Pace::Voting {
        top: shape.blocks[this.header].start(),
        first_is_top: flow.class[first.block] == this.header
            && first.tallies[0].conditions.is_empty(),
    }
}
