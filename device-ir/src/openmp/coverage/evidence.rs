//! Which blocks run each line of a function, going by the places of its instructions.

use super::directives::{BODY, CONDITION, LATCH, SHARE, is_misplaced, pragmas};
use super::flow::{self, CLEANUP};
use super::increments::Counters;
use super::kernels;
use super::nesting::Surroundings;
use crate::ir::{Block, Function, Instruction, Locations, Operation};
use gpu_pgo_contract::coverage_mapping::Position;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The labels, without their numbers, of the blocks that hold only code of clang's own.
#[rustfmt::skip]
const MADE_UP: [&str; 17] = [
    CLEANUP, CONDITION, LATCH, "%omp.inner.for.cond.cleanup", "%omp.dispatch.cond", "%omp.dispatch.inc",
    "%omp.critical.loop", "%omp.critical.test", "%omp.critical.sync", "%omp_offload.failed", "%.omp.final.then",
    "%.omp.lastprivate.then", "%.omp.linear.pu", "%.omp.reduction.then", "%.omp.reduction.case", "%atomic_cont",
    "%worker.exit",
];

pub(super) struct Evidence {
    pub(super) lines: BTreeMap<u32, Line>,
    /// See [`flow`].
    pub(super) counts: Vec<Option<u64>>,
}

#[derive(Default)]
pub(super) struct Line {
    /// In the order of the code, and never empty.
    pub(super) spots: Vec<Spot>,
    pub(super) forks: Vec<Fork>,
}

/// Code that starts at a column.
pub(super) struct Spot {
    pub(super) column: u32,
    /// One for each copy of it.
    pub(super) blocks: Vec<usize>,
}

/// A branch of the source.
pub(super) struct Fork {
    pub(super) column: u32,
    pub(super) block: usize,
    /// For true and for false.
    pub(super) targets: [usize; 2],
}

/// The places in a block. A shared variable is set up on entry, under the place of its declaration.
fn places(function: &Function, locations: &Locations, block: usize) -> Vec<Position> {
    let all = function.blocks[block].instructions.iter();
    let place = |at| locations.position(function, at);
    let shared = all
        .clone()
        .filter(|at| block == 0 && at.called_name() == Some(SHARE));
    let set_up: HashSet<Position> = shared.filter_map(place).collect();
    let tells = |at: &&Instruction| {
        !matches!(at.operation, Operation::Return) && !at.called_name().is_some_and(is_misplaced)
    };
    let places = all.filter(tells).filter_map(place);
    places.filter(|place| !set_up.contains(place)).collect()
}

/// Where the head of the source's loop is, if this block starts an iteration of a directive's.
fn head(function: &Function, locations: &Locations, block: usize) -> Option<Position> {
    let is_body = function.blocks[block].label.starts_with(BODY);
    is_body.then(|| places(function, locations, block).first().copied())?
}

/// For each block, which copy of a directive's loop it lies in. Most have only the first.
fn copies(function: &Function, locations: &Locations) -> Vec<usize> {
    let (mut seen, mut open) = (HashMap::new(), Vec::new());
    let copy_of = |(index, block): (usize, &Block)| {
        if block.label.starts_with(BODY) {
            let head = head(function, locations, index);
            open.push(*seen.entry(head).and_modify(|n| *n += 1).or_insert(0));
        } else if block.label.starts_with(LATCH) {
            open.pop();
        }
        open.last().copied().unwrap_or(0)
    };
    function.blocks.iter().enumerate().map(copy_of).collect()
}

pub(super) fn gather(
    function: &Function,
    locations: &Locations,
    surroundings: &Surroundings,
    counters: &Counters,
) -> Evidence {
    let counts = flow::counts(function);
    let (copies, successors) = (copies(function, locations), function.successors());
    let mut pragmas: HashSet<u32> = pragmas(function, locations).map(|at| at.0).collect();
    let start = surroundings.own.start;
    let mut heads = (0..function.blocks.len()).filter_map(|block| head(function, locations, block));
    if counters.shared_with_entry.is_some()
        || heads.any(|head| head.0 == start.0 && head.1 > start.1)
    {
        // With debug information, some of the calls around a body have its place and not its pragma's.
        pragmas.remove(&start.0);
    }
    let is_sorting = |block| block == 0 && kernels::is_kernel(function);
    let counted: HashSet<usize> = counters.blocks().map(|(block, _)| block).collect();
    let is_own = |&position: &Position| {
        let mut inner = surroundings.inner.iter();
        surroundings.own.holds(position) && !inner.any(|other| other.holds(position))
    };
    let mut lines: BTreeMap<u32, Line> = BTreeMap::new();
    // An instruction may keep the place of the statement before it, so only a place's first use tells.
    let mut seen = HashSet::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let is_made_up = MADE_UP.contains(&block.label.trim_end_matches(char::is_numeric));
        if counts[index].is_none() || is_made_up || is_sorting(index) {
            continue;
        }
        let mut places = places(function, locations, index);
        places.retain(is_own);
        if block.label.starts_with(BODY) {
            // A loop's head counts iterations, and not the threads that work out their shares of them.
            for place in places.iter().filter(|place| !pragmas.contains(&place.0)) {
                seen.remove(&(*place, copies[index]));
                if copies[index] == 0 {
                    lines.remove(&place.0);
                }
            }
        }
        for place in places {
            if seen.insert((place, copies[index])) {
                let line = lines.entry(place.0).or_default();
                line.add(place.1, index, &copies, pragmas.contains(&place.0));
            }
        }
        let is_counted =
            |block: &usize| counted.contains(block) || counters.unmapped.contains(block);
        if let (Operation::Branch { .. }, &[yes, no]) =
            (&block.terminator().operation, &successors[index][..])
            && [yes, no].iter().any(is_counted)
            && let Some((line, column)) = locations.position(function, block.terminator())
            && let Some(line) = lines.get_mut(&line).filter(|_| !pragmas.contains(&line))
            && line.spots.iter().any(|spot| spot.blocks.contains(&index))
        {
            line.forks.push(Fork {
                column,
                block: index,
                targets: [yes, no],
            });
        }
    }
    Evidence { lines, counts }
}

impl Line {
    /// A pragma counts the threads that come to it.
    fn add(&mut self, column: u32, block: usize, copies: &[usize], is_pragma: bool) {
        let is_known = |spot: &Spot| spot.blocks.contains(&block);
        let is_original = |spot: &&mut Spot| {
            spot.column == column && spot.blocks.iter().all(|&at| copies[at] != copies[block])
        };
        if self.spots.iter().any(is_known) {
            return;
        }
        if let Some(spot) = self.spots.iter_mut().find(is_original) {
            spot.blocks.push(block);
        } else if !is_pragma || self.spots.is_empty() {
            let blocks = vec![block];
            self.spots.push(Spot { column, blocks });
        }
    }
}
