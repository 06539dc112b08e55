//! Merges increments into tallies, each of which costs at most one register and one pair of cells.
//!
//! Increments that the same threads run equally often become one step, whatever their counters.
//! Steps that feed the same counters, as in an unrolled loop, then become one tally.

use super::layout::Layout;
use super::sites::{Amount, Counter, Increment};
use crate::ir::{Place, Value};
use gpu_pgo_contract::spread::Contents;
use std::collections::HashMap;

/// Keeps what one pass through the code adds to a tally far below 16 bits.
const MOST_STEPS: usize = 64;
/// Each takes a bit of one register.
const MOST_IN_A_ROW: usize = 32;

/// A condition, or its opposite.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Gate {
    pub(super) condition: Value,
    pub(super) wanted: bool,
}

/// A place that asks whether the wave is whole. With a gate, it asks for a block that lies behind
/// the branch here, which then needs no branch of its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Probe {
    pub(super) at: Place,
    pub(super) gate: Option<Gate>,
}

/// Adds one in each lane that passes the probe's gate, and where the condition is one.
#[derive(Clone)]
pub(super) struct Step {
    pub(super) probe: Probe,
    pub(super) at: Place,
    /// A place that only the lanes which pass the gate reach.
    pub(super) behind_gate: Place,
    /// The same for steps whose probes the same threads pass equally often.
    pub(super) class: usize,
    pub(super) condition: Option<Value>,
}

impl Step {
    pub(super) fn is_unconditional(&self) -> bool {
        self.probe.gate.is_none() && self.condition.is_none()
    }
}

#[derive(Clone)]
pub(super) struct Tally {
    pub(super) steps: Vec<Step>,
    /// What each step is worth to each counter.
    counters: Vec<(Counter, u32)>,
    /// Where uniform counts are kept, it takes what whole waves count, and the next cell the rest.
    pub(super) cell: u32,
}

impl Tally {
    pub(super) fn assign_cells(&mut self, layout: &mut Layout) {
        self.cell = layout.reserve(if layout.contents == Contents::Counts {
            2
        } else {
            1
        });
        for &(counter, factor) in &self.counters {
            layout.add_term(counter, self.cell, factor);
        }
    }

    /// Unrolled code leaves rows of gated steps in one class. Any other step is a row of its own.
    pub(super) fn rows(&self) -> impl Iterator<Item = &[Step]> {
        let is_gated = |step: &Step| step.probe.gate.is_some() && step.condition.is_none();
        let rows = (self.steps)
            .chunk_by(move |one, next| is_gated(one) && is_gated(next) && one.class == next.class);
        rows.flat_map(|row| row.chunks(MOST_IN_A_ROW))
    }

    pub(super) fn into_single_steps(self) -> impl Iterator<Item = Self> {
        self.steps.clone().into_iter().map(move |step| Self {
            steps: vec![step],
            ..self.clone()
        })
    }
}

#[derive(Default)]
pub(super) struct Tallies {
    pub(super) all: Vec<Tally>,
    open: HashMap<Vec<(Counter, u32)>, usize>,
}

impl Tallies {
    /// Takes increments that run together, and returns those it cannot.
    pub(super) fn add(
        &mut self,
        probe: &Probe,
        class: usize,
        increments: &[&Increment],
    ) -> Vec<Increment> {
        let behind_gate = increments[0].at;
        let mut others = Vec::new();
        // For each condition, where its step goes and what it is worth.
        let mut steps: Vec<(Step, Vec<(Counter, u32)>)> = Vec::new();
        let (mut by_condition, mut places) = (HashMap::new(), HashMap::new());
        for &increment in increments {
            let (counter, condition) = match (increment.counter, &increment.amount) {
                (Some(counter), Amount::One) => (counter, None),
                (Some(counter), Amount::If(condition)) => (counter, Some(condition)),
                (Some(counter), Amount::Any(amount)) if amount.as_int().is_none() => {
                    others.push(Increment {
                        amount: Amount::AboveOne(amount.clone()),
                        ..increment.clone()
                    });
                    (counter, Some(amount))
                }
                _ => {
                    others.push(increment.clone());
                    continue;
                }
            };
            let index = *by_condition.entry(condition).or_insert_with(|| {
                let step = Step {
                    probe: probe.clone(),
                    at: condition.map_or(probe.at, |_| increment.at),
                    behind_gate,
                    class,
                    condition: condition.cloned(),
                };
                steps.push((step, Vec::new()));
                steps.len() - 1
            });
            let counters = &mut steps[index].1;
            let place = *places.entry((index, counter)).or_insert(counters.len());
            match counters.get_mut(place) {
                Some((_, factor)) => *factor += 1,
                None => counters.push((counter, 1)),
            }
        }
        steps.sort_by_key(|(step, _)| step.condition.is_none());
        for (step, counters) in steps {
            self.add_step(counters, step);
        }
        others
    }

    fn add_step(&mut self, counters: Vec<(Counter, u32)>, step: Step) {
        match self.open.get(&counters).map(|&place| &mut self.all[place]) {
            Some(tally) if tally.steps.len() < MOST_STEPS => tally.steps.push(step),
            _ => {
                self.open.insert(counters.clone(), self.all.len());
                self.all.push(Tally {
                    steps: vec![step],
                    counters,
                    cell: 0,
                });
            }
        }
    }
}
