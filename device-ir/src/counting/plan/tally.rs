//! Merges increments into tallies, each of which costs at most one register and one pair of cells.
//!
//! Control-equivalent increments become one tick, whatever their counters. Ticks that are worth the
//! same to the same counters, as in an unrolled loop, then become one tally.

use crate::counting::description::Description;
use crate::counting::sites::{Counter, Increment, Step};
use crate::ir::{Place, Value};
use std::collections::HashMap;

/// Of one tally. It keeps what one pass through the code adds far below 16 bits.
const MOST_TICKS: usize = 64;
/// Each tick of a row takes a bit of one register.
const MOST_IN_A_ROW: usize = 32;

/// Counters, each with how much one tick adds to it.
type Worth = Vec<(Counter, u32)>;

/// One side of the conditional branch that ends a block.
#[derive(Clone)]
pub(crate) struct BranchSide {
    pub(crate) from: usize,
    pub(crate) condition: Value,
    /// The value of the condition in the lanes that go this way.
    pub(crate) taken_if: bool,
}

/// A place where a tally goes up by one, in each lane that gets there and meets the condition.
#[derive(Clone)]
pub(crate) struct Tick {
    /// The first increment that it stands for.
    pub(crate) origin: Place,
    /// Where its code goes. With a condition, that is the increment whose step it is.
    pub(crate) at: Place,
    /// If it is hoisted, the branches that lead from `at` to the origin.
    pub(crate) way: Vec<BranchSide>,
    /// The first block that is control-equivalent to that of `at`.
    pub(crate) first_equivalent: usize,
    /// The step of an increment that is not a constant. Lanes where it is 1 tick.
    pub(crate) condition: Option<Value>,
}

impl Tick {
    pub(crate) fn in_place(origin: Place) -> Self {
        Self {
            origin,
            at: origin,
            way: Vec::new(),
            first_equivalent: origin.block,
            condition: None,
        }
    }

    pub(crate) fn is_hoisted(&self) -> bool {
        !self.way.is_empty()
    }

    /// Whether every lane that reaches `at` ticks.
    pub(crate) fn is_unconditional(&self) -> bool {
        !self.is_hoisted() && self.condition.is_none()
    }
}

/// A count that the generated code keeps, in the place of one or more of LLVM's counters.
#[derive(Clone)]
pub(crate) struct Tally {
    pub(crate) ticks: Vec<Tick>,
    worth: Worth,
    /// The first of its cells, once it has them.
    pub(crate) cell: u32,
}

impl Tally {
    /// Takes the next cells, and notes a term for each of its counters.
    pub(super) fn assign_cells(&mut self, description: &mut Description) {
        self.cell = description.reserve_cells();
        for &(counter, factor) in &self.worth {
            description.add_term(counter, self.cell, factor);
        }
    }

    /// Its ticks, in rows. A row is a run of ticks that are hoisted to control-equivalent places, as
    /// unrolling a loop around an `if` leaves them. Any other tick is a row of its own.
    pub(crate) fn rows(&self) -> impl Iterator<Item = &[Tick]> {
        let rows = self.ticks.chunk_by(|one, next| {
            one.is_hoisted() && next.is_hoisted() && one.first_equivalent == next.first_equivalent
        });
        rows.flat_map(|row| row.chunks(MOST_IN_A_ROW))
    }

    /// A tally for each of its ticks.
    pub(super) fn split(self) -> impl Iterator<Item = Self> {
        self.ticks.clone().into_iter().map(move |tick| Self {
            ticks: vec![tick],
            ..self.clone()
        })
    }
}

/// Tallies in the making.
#[derive(Default)]
pub(super) struct Tallies {
    pub(super) all: Vec<Tally>,
    /// The latest tally of each worth, by its place in `all`.
    latest: HashMap<Worth, usize>,
}

impl Tallies {
    /// Makes ticks of control-equivalent increments: one of all that add 1, and one for each
    /// condition. Returns what is left for LLVM's counters.
    pub(super) fn add(&mut self, increments: &[&Increment]) -> Vec<Increment> {
        let mut left = Vec::new();
        let mut ticks: Vec<(Tick, Worth)> = Vec::new();
        let (mut tick_of_condition, mut place_in_worth) = (HashMap::new(), HashMap::new());
        for &increment in increments {
            let (counter, condition) = match (increment.counter, &increment.step) {
                (Some(counter), Step::One) => (counter, None),
                (Some(counter), Step::If(condition)) => (counter, Some(condition)),
                (Some(counter), Step::Any(step)) if step.as_int().is_none() => {
                    left.push(Increment {
                        step: Step::AboveOne(step.clone()),
                        ..increment.clone()
                    });
                    (counter, Some(step))
                }
                _ => {
                    left.push(increment.clone());
                    continue;
                }
            };
            let index = *tick_of_condition.entry(condition).or_insert_with(|| {
                let tick = Tick {
                    at: condition.map_or(increments[0].at, |_| increment.at),
                    condition: condition.cloned(),
                    ..Tick::in_place(increments[0].at)
                };
                ticks.push((tick, Vec::new()));
                ticks.len() - 1
            });
            let worth = &mut ticks[index].1;
            let place = place_in_worth.entry((index, counter));
            let place = *place.or_insert(worth.len());
            match worth.get_mut(place) {
                Some((_, factor)) => *factor += 1,
                None => worth.push((counter, 1)),
            }
        }
        ticks.sort_by_key(|(tick, _)| tick.condition.is_none());
        for (tick, worth) in ticks {
            self.add_tick(tick, worth);
        }
        left
    }

    fn add_tick(&mut self, tick: Tick, worth: Worth) {
        match self.latest.get(&worth).map(|&place| &mut self.all[place]) {
            Some(tally) if tally.ticks.len() < MOST_TICKS => tally.ticks.push(tick),
            _ => {
                self.latest.insert(worth.clone(), self.all.len());
                self.all.push(Tally {
                    ticks: vec![tick],
                    worth,
                    cell: 0,
                });
            }
        }
    }
}
