//! Decides where `fast` keeps each tally of a function. Nothing is changed here.
//!
//! A tally in a loop has a register until the loop is left, and so has one of many steps. A tally
//! of one step outside loops takes two bits. Where only totals are wanted it takes one bit, and one
//! of many steps a byte. What fits none of these goes straight to its cells.

use super::layout::Layout;
use super::shape::Shape;
use super::sites::{Amount, Body, Increment};
use super::tally::{Probe, Step, Tallies, Tally};
use crate::ir::Place;
use gpu_pgo_contract::spread::Contents;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Registers for one nest of loops. Those nested deepest get them first.
const MOST_REGISTERS: usize = 32;
/// Registers that are summed over the wave and added with one instruction.
pub(super) const BATCH_REGISTERS: usize = 8;
const MOST_STEADY_TALLIES: usize = 3;
const MOST_EARLY_TALLIES: usize = 4;

pub(super) enum Pace {
    /// The code runs at most once.
    Once,
    /// Every iteration takes every step, so the whole wave ran as many iterations as the lane that
    /// ran fewest. The loop needs no vote, and the optimiser can still unroll it.
    Steady {
        before: Place,
        after: Place,
        bits: u32,
    },
    /// Each step asks whether the wave is whole. `top` is the start of an iteration, and `clock`
    /// a tally that counts iterations.
    Voting { top: Place, clock: Option<usize> },
}

/// A loop's own tallies, or some from outside loops.
pub(super) struct Part {
    pub(super) pace: Pace,
    pub(super) tallies: Vec<Tally>,
}

/// Tallies with a register each.
pub(super) struct Held {
    pub(super) parts: Vec<Part>,
    pub(super) flushes: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Width {
    /// 32 bits cannot overflow.
    Narrow,
    /// 64 bits, in a loop whose iterations all count alike. The optimiser may work out the count.
    Steady,
    /// 64 bits, in any other loop.
    Branchy,
}

/// A nest's tallies where only totals are wanted, each with a register too wide to overflow.
pub(super) struct Totals {
    pub(super) tallies: Vec<(Tally, Width)>,
    pub(super) flushes: Vec<Place>,
}

/// What a tally takes of a shared register.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// A bit for its one step in a whole wave, and a bit for it in a partial one.
    Votes,
    Bits,
    Bytes,
}

impl Packing {
    /// What one instruction can add to the cells.
    fn most_tallies(self) -> usize {
        match self {
            Self::Votes | Self::Bytes => 16,
            Self::Bits => 32,
        }
    }
}

/// Tallies that share registers.
pub(super) struct Word {
    pub(super) packing: Packing,
    pub(super) tallies: Vec<Tally>,
    pub(super) flushes: Vec<Place>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) held: Vec<Held>,
    pub(super) totals: Vec<Totals>,
    pub(super) words: Vec<Word>,
    pub(super) direct: Vec<Tally>,
    /// Left to the standard counters.
    pub(super) plain: Vec<Increment>,
    pub(super) totals_only: bool,
}

impl Plan {
    pub(super) fn new(body: &Body, shape: Option<&Shape>, layout: &mut Layout) -> Self {
        let function = body.function;
        let mut plan = Self {
            totals_only: layout.contents == Contents::Totals,
            ..Self::default()
        };
        let mut direct = Tallies::default();
        let unheld = match shape {
            Some(shape) => plan.hold(shape),
            None => (0..function.blocks.len())
                .map(|block| function.places_in(block).collect())
                .collect(),
        };
        // Here any call may be the thread's last.
        let is_call = |&at: &Place| function[at].call().is_some() && body.increment(at).is_none();
        for run in unheld
            .iter()
            .flat_map(|instructions| instructions.split(is_call))
        {
            let increments = increments_in(body, run);
            if let Some(first) = increments.first() {
                let probe = Probe {
                    at: first.at,
                    gate: None,
                };
                plan.plain.extend(direct.add(&probe, 0, &increments));
            }
        }
        plan.direct.extend(direct.all);

        // Cells that are written together become neighbours.
        let parts = plan.held.iter_mut().flat_map(|held| &mut held.parts);
        let totals = plan.totals.iter_mut().flat_map(|each| &mut each.tallies);
        let words = plan.words.iter_mut().flat_map(|word| &mut word.tallies);
        for tally in parts
            .flat_map(|part| &mut part.tallies)
            .chain(totals.map(|(tally, _)| tally))
            .chain(words)
            .chain(&mut plan.direct)
        {
            tally.assign_cells(layout);
        }
        plan
    }

    /// Returns the stretches of code that it leaves out.
    fn hold(&mut self, shape: &Shape) -> Vec<Vec<Place>> {
        let Shape { body, flow, .. } = shape;
        let places_in = |block| Vec::from_iter(body.function.places_in(block));
        let unreachable = (0..flow.rank.len()).filter(|&block| flow.rank[block] == usize::MAX);
        let mut unheld: Vec<_> = unreachable.map(places_in).collect();
        let mut classes: BTreeMap<usize, Vec<&Increment>> = BTreeMap::new();
        for &block in &flow.order {
            let mut instructions = places_in(block);
            if let Some(call) = shape.last_call[block] {
                unheld.push(instructions.split_off(call.index));
            }
            let class = classes.entry(flow.rank[flow.class[block]]).or_default();
            class.extend(increments_in(body, &instructions));
        }

        let mut by_loop: BTreeMap<Option<usize>, Tallies> = BTreeMap::new();
        for increments in classes.values() {
            let Some(first) = increments.first() else {
                continue;
            };
            let is_movable = increments
                .iter()
                .all(|each| matches!(each.amount, Amount::One));
            let moved = is_movable
                .then(|| shape.probe_ahead(first.at.block))
                .flatten();
            let probe = moved.unwrap_or(Probe {
                at: first.at,
                gate: None,
            });
            let block = probe.at.block;
            let tallies = by_loop.entry(flow.innermost[block]).or_default();
            self.plain
                .extend(tallies.add(&probe, flow.class[block], increments));
        }

        let is_closed: Vec<bool> = (flow.loops.iter())
            .map(|each| each.blocks.iter().all(|&block| !flow.graph.leaves[block]))
            .collect();
        let mut nests: BTreeMap<usize, Vec<(usize, Vec<Tally>)>> = BTreeMap::new();
        for (index, Tallies { all: tallies, .. }) in by_loop {
            let Some(index) = index else {
                self.hold_outside_loops(shape, tallies);
                continue;
            };
            let around = flow.loops_around(flow.loops[index].header);
            match around.take_while(|&outer| is_closed[outer]).last() {
                Some(root) => nests.entry(root).or_default().push((index, tallies)),
                None => self.direct.extend(tallies),
            }
        }
        for (root, loops) in nests {
            self.hold_in_nest(shape, root, loops);
        }
        unheld
    }

    fn hold_in_nest(&mut self, shape: &Shape, root: usize, mut loops: Vec<(usize, Vec<Tally>)>) {
        let flow = &shape.flow;
        loops.sort_by_key(|&(index, _)| {
            Reverse(flow.loops_around(flow.loops[index].header).count())
        });
        let mut room = MOST_REGISTERS;
        for (_, tallies) in &mut loops {
            self.direct
                .extend(tallies.split_off(room.min(tallies.len())));
            room -= tallies.len();
        }
        loops.retain(|(_, tallies)| !tallies.is_empty());
        let after = shape
            .after_loop(root)
            .map_or_else(|| flow.exits(root), |block| vec![block]);
        let flushes = after.iter().map(|&block| shape.start(block)).collect();
        if self.totals_only {
            let tallies = loops.into_iter().flat_map(|(index, tallies)| {
                let is_steady = |step: &Step| {
                    step.is_unconditional() && shape.runs_every_iteration(step.at.block, index)
                };
                let wide = match tallies.iter().flat_map(|tally| &tally.steps).all(is_steady) {
                    true => Width::Steady,
                    false => Width::Branchy,
                };
                tallies.into_iter().map(move |tally| {
                    let is_narrow = index == root && shape.is_short(index, tally.steps.len());
                    (tally, if is_narrow { Width::Narrow } else { wide })
                })
            });
            let tallies = tallies.collect();
            self.totals.push(Totals { tallies, flushes });
        } else {
            let parts = loops.into_iter().map(|(index, tallies)| Part {
                pace: pace(shape, index, &tallies),
                tallies,
            });
            let parts = parts.collect();
            self.held.push(Held { parts, flushes });
        }
    }

    fn hold_outside_loops(&mut self, shape: &Shape, mut tallies: Vec<Tally>) {
        // A persistent kernel should show that it started. Look-back scans poll too, and are long.
        let last_poll = shape.polling_loops().into_iter().max();
        let is_early = |tally: &&Tally| Some(shape.flow.rank[tally.steps[0].at.block]) < last_poll;
        let early = tallies
            .iter()
            .take(MOST_EARLY_TALLIES)
            .take_while(is_early)
            .count();
        self.direct.extend(tallies.drain(..early));
        let (many, few): (Vec<_>, Vec<_>) =
            tallies.into_iter().partition(|tally| tally.steps.len() > 2);
        let mut single: Vec<Tally> = few.into_iter().flat_map(Tally::into_single_steps).collect();
        single.sort_by_key(|tally| shape.flow.rank[tally.steps[0].at.block]);
        if self.totals_only {
            self.pack(shape, &many, Packing::Bytes);
            return self.pack(shape, &single, Packing::Bits);
        }
        for tallies in many.chunks(BATCH_REGISTERS).map(<[Tally]>::to_vec) {
            match last_places(shape, &tallies) {
                Some(flushes) => self.held.push(Held {
                    parts: vec![Part {
                        pace: Pace::Once,
                        tallies,
                    }],
                    flushes,
                }),
                None => self.direct.extend(tallies),
            }
        }
        self.pack(shape, &single, Packing::Votes);
    }

    fn pack(&mut self, shape: &Shape, tallies: &[Tally], packing: Packing) {
        for tallies in tallies
            .chunks(packing.most_tallies())
            .map(<[Tally]>::to_vec)
        {
            let steps: usize = tallies.iter().map(|tally| tally.steps.len()).sum();
            match last_places(shape, &tallies) {
                Some(flushes) if steps > 1 => self.words.push(Word {
                    packing,
                    tallies,
                    flushes,
                }),
                _ => self.direct.extend(tallies),
            }
        }
    }
}

fn last_places(shape: &Shape, tallies: &[Tally]) -> Option<Vec<Place>> {
    let steps = tallies.iter().flat_map(|tally| &tally.steps);
    shape.last_places(&steps.map(|step| step.at.block).collect::<Vec<_>>())
}

fn increments_in<'a>(body: &'a Body, places: &[Place]) -> Vec<&'a Increment> {
    places.iter().filter_map(|&at| body.increment(at)).collect()
}

fn pace(shape: &Shape, index: usize, tallies: &[Tally]) -> Pace {
    let flow = &shape.flow;
    let this = &flow.loops[index];
    let only_block = |tally: &Tally| match &tally.steps[..] {
        [step] if step.is_unconditional() => Some(step.at.block),
        _ => None,
    };
    let is_steady = |block| shape.runs_every_iteration(block, index);
    if let (Some(before), Some(after)) = (flow.preheader(index), shape.after_loop(index))
        && flow.class[before] == flow.class[after]
        && tallies.len() <= MOST_STEADY_TALLIES
        && tallies
            .iter()
            .all(|tally| only_block(tally).is_some_and(is_steady))
        && this
            .blocks
            .iter()
            .all(|&block| flow.innermost[block] == Some(index))
    {
        // The lanes wait for each other after the loop, so none may wait for another within it.
        let between = flow.reachable(&[this.header], Some(after));
        if !between.iter().any(|&block| shape.may_wait_in(block)) {
            return Pace::Steady {
                before: shape.body.function.terminator(before),
                after: shape.start(after),
                bits: if shape.is_short(index, 1) { 32 } else { 64 },
            };
        }
    }
    let counts_iterations =
        |tally| only_block(tally).is_some_and(|block| flow.class[block] == this.header);
    Pace::Voting {
        top: shape.start(this.header),
        clock: tallies.iter().position(counts_iterations),
    }
}
