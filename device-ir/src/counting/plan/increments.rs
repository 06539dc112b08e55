//! Turns a function's increments into tallies, and chooses the [`Storage`] of each.

use super::flushes::{self, Group};
use super::loops;
use super::storage::Storage;
use super::tally::{Tallies, Tally};
use crate::counting::analysis::{Analysis, waiting};
use crate::counting::description::Description;
use crate::counting::sites::{Body, Increment};
use crate::ir::Place;
use gpu_pgo_contract::spread::Contents;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// For one nest of loops. The tallies that are nested deepest get them first.
const MOST_REGISTERS: usize = 32;
/// With totals only, the tallies of a nest with no more ticks than this each have 64 bits until it is left.
const SMALL_NEST: usize = 6;
/// Of the tallies ahead of a loop that polls memory, so many go straight to their cells.
const MOST_EARLY_TALLIES: usize = 4;

/// Without an analysis, no tally gets a register.
pub(super) fn plan(
    body: &Body,
    analysis: Option<&Analysis>,
    description: &mut Description,
) -> Storage {
    let mut storage = Storage {
        totals_only: description.contents == Contents::Totals,
        ..Storage::default()
    };
    let blocks = 0..body.function.blocks.len();
    let left_out = match analysis {
        Some(analysis) => {
            let (by_loop, left_out) = storage.merge_equivalents(analysis);
            storage.give_registers(analysis, by_loop);
            left_out
        }
        None => Vec::from_iter(blocks.map(|block| body.function.places_in(block).collect())),
    };
    storage.count_in_cells(body, &left_out);
    storage.assign_cells(description);
    storage
}

/// The tallies of each loop without its inner loops, and under `None` those outside all loops.
type ByLoop = BTreeMap<Option<usize>, Tallies>;
/// Instructions that follow each other in one block.
type Stretch = Vec<Place>;

impl Storage {
    /// Makes tallies of each set of control-equivalent blocks. Also returns the code that it leaves
    /// out: unreachable blocks, and what follows a call that may not return.
    fn merge_equivalents(&mut self, analysis: &Analysis) -> (ByLoop, Vec<Stretch>) {
        let Analysis { body, cfg, .. } = analysis;
        let places_in = |block| Vec::from_iter(body.function.places_in(block));
        let blocks = 0..body.function.blocks.len();
        let unreachable = blocks.filter(|&block| cfg.rpo_index[block] == usize::MAX);
        let mut left_out = Vec::from_iter(unreachable.map(places_in));
        let mut equivalents: BTreeMap<usize, Vec<&Increment>> = BTreeMap::new();
        for &block in &cfg.rpo {
            let mut places = places_in(block);
            if let Some(call) = analysis.noreturn_call[block] {
                left_out.push(places.split_off(call.index));
            }
            let set = equivalents.entry(cfg.rpo_index[cfg.first_equivalent[block]]);
            set.or_default().extend(increments_at(body, &places));
        }

        let mut by_loop = ByLoop::new();
        for increments in equivalents.values() {
            let Some(first) = increments.first() else {
                continue;
            };
            let tallies = by_loop.entry(cfg.innermost[first.at.block]).or_default();
            self.in_counters.extend(tallies.add(increments));
        }
        (by_loop, left_out)
    }

    /// For code of which nothing is known. Any call may be the thread's last there, so only the
    /// increments between two calls are merged.
    fn count_in_cells(&mut self, body: &Body, stretches: &[Stretch]) {
        let is_call =
            |&at: &Place| body.function[at].call().is_some() && body.increment(at).is_none();
        let mut tallies = Tallies::default();
        for between_calls in stretches.iter().flat_map(|stretch| stretch.split(is_call)) {
            let increments = increments_at(body, between_calls);
            self.in_counters.extend(tallies.add(&increments));
        }
        self.in_cells.extend(tallies.all);
    }

    /// A loop's tallies stay in registers until their nest is left. A nest is the outermost loop
    /// around them that holds no exit of the function. Without one, they get no registers.
    fn give_registers(&mut self, analysis: &Analysis, by_loop: ByLoop) {
        let cfg = &analysis.cfg;
        let holds_exit: Vec<bool> = (cfg.loops.iter())
            .map(|each| each.blocks.iter().any(|&block| cfg.graph.is_exit[block]))
            .collect();
        let mut nests: BTreeMap<usize, Vec<(usize, Vec<Tally>)>> = BTreeMap::new();
        let mut outside_loops = Vec::new();
        for (index, Tallies { all: tallies, .. }) in by_loop {
            let Some(index) = index else {
                outside_loops = tallies;
                continue;
            };
            let around = cfg.loops_around(cfg.loops[index].header);
            match around.take_while(|&outer| !holds_exit[outer]).last() {
                Some(nest) => nests.entry(nest).or_default().push((index, tallies)),
                None => self.in_cells.extend(tallies),
            }
        }
        let early = early_tallies(analysis, &outside_loops);
        self.in_cells.extend(outside_loops.drain(..early));
        let nests = nests.into_iter();
        let nests = nests
            .map(|(nest, loops)| self.nest(analysis, nest, loops))
            .collect();
        flushes::arrange(self, analysis, nests, outside_loops);
    }

    /// `loops` are those in the loop `nest`, itself too, each with its tallies.
    fn nest(
        &mut self,
        analysis: &Analysis,
        nest: usize,
        mut loops: Vec<(usize, Vec<Tally>)>,
    ) -> Group {
        let cfg = &analysis.cfg;
        let depth = |index: usize| cfg.loops_around(cfg.loops[index].header).count();
        loops.sort_by_key(|&(index, _)| Reverse(depth(index)));
        let mut room = MOST_REGISTERS * self.tallies_in_a_register();
        let tallies = loops.iter().flat_map(|(_, tallies)| tallies);
        let ticks: usize = tallies.map(|tally| tally.ticks.len()).sum();
        let is_small = self.totals_only && ticks <= SMALL_NEST;
        let scopes = loops.into_iter().map(|(index, mut tallies)| {
            (self.in_cells).extend(tallies.split_off(room.min(tallies.len())));
            room -= tallies.len();
            loops::scope(analysis, index, nest, is_small, tallies, self.totals_only)
        });
        Group::of_nest(analysis, nest, scopes.collect())
    }
}

fn increments_at<'a>(body: &'a Body, places: &[Place]) -> Vec<&'a Increment> {
    places.iter().filter_map(|&at| body.increment(at)).collect()
}

/// How many of the first tallies outside loops get no register, because a loop that polls memory
/// comes after them. A persistent kernel never leaves that loop, and should show that it started.
/// They are few, since a look-back scan polls too, and has many tallies ahead of that.
fn early_tallies(analysis: &Analysis, tallies: &[Tally]) -> usize {
    let Analysis { body, cfg, .. } = analysis;
    let outermost = cfg.loops.iter().filter(|each| each.parent.is_none());
    let polling = outermost.filter(|each| waiting::polls_memory(body, each));
    let last_polling = polling.map(|each| cfg.rpo_index[each.header]).max();
    let is_early = |tally: &&Tally| Some(cfg.rpo_index[tally.ticks[0].at.block]) < last_polling;
    let first = tallies.iter().take(MOST_EARLY_TALLIES);
    first.take_while(is_early).count()
}
