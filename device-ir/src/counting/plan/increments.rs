//! Turns a function's increments into tallies, and chooses the [`Storage`] of each.

use super::storage::{
    OwnRegisters, PackedRegisters, Packing, Scope, Storage, Ticking, TotalRegisters, Width,
};
use super::tally::{Tallies, Tally, Tick};
use super::vote::Vote;
use crate::counting::analysis::{Analysis, trip_count, waiting};
use crate::counting::description::Description;
use crate::counting::library::BATCH_REGISTERS;
use crate::counting::sites::{Body, Increment, Step};
use crate::ir::Place;
use gpu_pgo_contract::spread::Contents;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// For one nest of loops. The tallies that are nested deepest get them first.
const MOST_REGISTERS: usize = 32;
/// Of a loop that counts [by its trip count](Ticking::ByTripCount).
const MOST_TRIP_COUNT_TALLIES: usize = 3;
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
    (storage.tallies_mut()).for_each(|tally| tally.assign_cells(description));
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
            // Any other step may be worked out behind the branch.
            let can_hoist = increments.iter().all(|each| matches!(each.step, Step::One));
            let hoisted = can_hoist.then(|| Vote::hoisted(analysis, first.at.block));
            let vote = hoisted.flatten().unwrap_or(Vote::at(first.at));
            let block = vote.at.block;
            let tallies = by_loop.entry(cfg.innermost[block]).or_default();
            (self.in_counters).extend(tallies.add(&vote, cfg.first_equivalent[block], increments));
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
            if let Some(first) = increments.first() {
                (self.in_counters).extend(tallies.add(&Vote::at(first.at), 0, &increments));
            }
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
        for (index, Tallies { all: tallies, .. }) in by_loop {
            let Some(index) = index else {
                self.keep_outside_loops(analysis, tallies);
                continue;
            };
            let around = cfg.loops_around(cfg.loops[index].header);
            match around.take_while(|&outer| !holds_exit[outer]).last() {
                Some(nest) => nests.entry(nest).or_default().push((index, tallies)),
                None => self.in_cells.extend(tallies),
            }
        }
        for (nest, loops) in nests {
            self.keep_in_nest(analysis, nest, loops);
        }
    }

    /// `loops` are those in the loop `nest`, itself too, each with its tallies.
    fn keep_in_nest(
        &mut self,
        analysis: &Analysis,
        nest: usize,
        mut loops: Vec<(usize, Vec<Tally>)>,
    ) {
        let Analysis { body, cfg, .. } = analysis;
        let depth = |index: usize| cfg.loops_around(cfg.loops[index].header).count();
        loops.sort_by_key(|&(index, _)| Reverse(depth(index)));
        let mut free_registers = MOST_REGISTERS;
        for (_, tallies) in &mut loops {
            (self.in_cells).extend(tallies.split_off(free_registers.min(tallies.len())));
            free_registers -= tallies.len();
        }
        loops.retain(|(_, tallies)| !tallies.is_empty());
        let after = cfg.after_loop(nest).map(|block| vec![block]);
        let after = after.unwrap_or_else(|| cfg.exit_blocks(nest));
        let flushes = Vec::from_iter(after.iter().map(|&block| body.function.start(block)));
        if self.totals_only {
            let tallies = (loops.into_iter())
                .flat_map(|(index, tallies)| with_widths(analysis, nest, index, tallies));
            let tallies = tallies.collect();
            self.totals.push(TotalRegisters { tallies, flushes });
        } else {
            let scopes = loops.into_iter().map(|(index, tallies)| Scope {
                ticking: ticking(analysis, index, &tallies),
                tallies,
            });
            let scopes = scopes.collect();
            self.own.push(OwnRegisters { scopes, flushes });
        }
    }

    fn keep_outside_loops(&mut self, analysis: &Analysis, mut tallies: Vec<Tally>) {
        let early = early_tallies(analysis, &tallies);
        self.in_cells.extend(tallies.drain(..early));
        let (many, few): (Vec<_>, Vec<_>) =
            tallies.into_iter().partition(|tally| tally.ticks.len() > 2);
        let mut single = Vec::from_iter(few.into_iter().flat_map(Tally::split));
        single.sort_by_key(|tally| analysis.cfg.rpo_index[tally.ticks[0].at.block]);
        if self.totals_only {
            self.pack(analysis, &many, Packing::Bytes);
            return self.pack(analysis, &single, Packing::Bits);
        }
        for tallies in many.chunks(BATCH_REGISTERS).map(<[Tally]>::to_vec) {
            match flush_places(analysis, &tallies) {
                Some(flushes) => self.own.push(OwnRegisters {
                    scopes: vec![Scope {
                        ticking: Ticking::Once,
                        tallies,
                    }],
                    flushes,
                }),
                None => self.in_cells.extend(tallies),
            }
        }
        self.pack(analysis, &single, Packing::BitPairs);
    }

    /// A lone tick gains nothing by a register, and goes to its cells.
    fn pack(&mut self, analysis: &Analysis, tallies: &[Tally], packing: Packing) {
        for tallies in tallies
            .chunks(packing.most_tallies())
            .map(<[Tally]>::to_vec)
        {
            let ticks: usize = tallies.iter().map(|tally| tally.ticks.len()).sum();
            match flush_places(analysis, &tallies) {
                Some(flushes) if ticks > 1 => self.packed.push(PackedRegisters {
                    packing,
                    tallies,
                    flushes,
                }),
                _ => self.in_cells.extend(tallies),
            }
        }
    }
}

fn increments_at<'a>(body: &'a Body, places: &[Place]) -> Vec<&'a Increment> {
    places.iter().filter_map(|&at| body.increment(at)).collect()
}

fn flush_places(analysis: &Analysis, tallies: &[Tally]) -> Option<Vec<Place>> {
    let ticks = tallies.iter().flat_map(|tally| &tally.ticks);
    analysis.flush_places(&Vec::from_iter(ticks.map(|tick| tick.at.block)))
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

/// For the tallies of the loop `index`. Only those of the nest itself can be narrow: an inner loop's
/// go on counting when it is entered again.
fn with_widths(
    analysis: &Analysis,
    nest: usize,
    index: usize,
    tallies: Vec<Tally>,
) -> Vec<(Tally, Width)> {
    let Analysis { body, cfg, .. } = analysis;
    let is_regular =
        |tick: &Tick| tick.is_unconditional() && cfg.runs_every_iteration(tick.at.block, index);
    let wide = match tallies
        .iter()
        .flat_map(|tally| &tally.ticks)
        .all(is_regular)
    {
        true => Width::WideAndRegular,
        false => Width::WideAndIrregular,
    };
    let with_width = |tally: Tally| {
        let is_narrow =
            index == nest && trip_count::fits_32_bits(body, &cfg.loops[index], tally.ticks.len());
        (tally, if is_narrow { Width::Narrow } else { wide })
    };
    tallies.into_iter().map(with_width).collect()
}

/// For the tallies of the loop `index`: by its trip count where that can be, and else by votes.
fn ticking(analysis: &Analysis, index: usize, tallies: &[Tally]) -> Ticking {
    let Analysis { body, cfg, .. } = analysis;
    let this = &cfg.loops[index];
    let block_of_only_tick = |tally: &Tally| match &tally.ticks[..] {
        [tick] if tick.is_unconditional() => Some(tick.at.block),
        _ => None,
    };
    let is_regular = |tally| {
        block_of_only_tick(tally).is_some_and(|block| cfg.runs_every_iteration(block, index))
    };
    if let (Some(before), Some(after)) = (cfg.preheader(index), cfg.after_loop(index))
        && cfg.first_equivalent[before] == cfg.first_equivalent[after]
        && tallies.len() <= MOST_TRIP_COUNT_TALLIES
        && tallies.iter().all(is_regular)
        && (this.blocks.iter()).all(|&block| cfg.innermost[block] == Some(index))
    {
        // The lanes wait for each other after the loop, so none may wait for another within it.
        let between = cfg.reachable(&[this.header], Some(after));
        if !(between.iter()).any(|&block| waiting::may_wait_in(body, block)) {
            let is_narrow = trip_count::fits_32_bits(body, this, 1);
            return Ticking::ByTripCount {
                before: body.function.terminator(before),
                after: body.function.start(after),
                bits: if is_narrow { 32 } else { 64 },
            };
        }
    }
    let counts_iterations = |tally| {
        block_of_only_tick(tally).is_some_and(|block| cfg.first_equivalent[block] == this.header)
    };
    Ticking::ByVotes {
        top: body.function.start(this.header),
        iteration_tally: tallies.iter().position(counts_iterations),
    }
}
