//! Writes the counting code of a plan into a function.

mod totals;
mod words;

use super::library::{Library, Register};
use super::plan::{BATCH_REGISTERS, Held, Pace, Part, Plan};
use super::sites::{Amount, Increment};
use super::tally::{Probe, Step, Tally};
use crate::llvm::{Builder, Value};
use std::collections::HashMap;

/// What a step adds to a tally's register when the wave is whole, and when it is not.
const UNITS: [u32; 2] = [1 << 16 | 1, 1 << 16];

/// From here on, one look at the wave for a whole row is cheaper than a vote for each step.
const LONG_ROW: usize = 4;

/// Code that is inserted at one place runs in the order of insertion, so steps go in before flushes.
pub(super) struct Emitter<'a> {
    library: &'a Library,
    function: Value,
    /// The lanes that pass each probe, as those lanes see it.
    masks: HashMap<Probe, Value>,
}

impl<'a> Emitter<'a> {
    pub(super) fn emit(library: &'a Library, function: Value, plan: &Plan) {
        let mut emitter = Self {
            library,
            function,
            masks: HashMap::new(),
        };
        plan.plain
            .iter()
            .for_each(|increment| emitter.plain(increment));
        plan.held.iter().for_each(|held| emitter.held(held));
        plan.totals.iter().for_each(|totals| emitter.totals(totals));
        plan.words.iter().for_each(|word| emitter.word(word));
        for tally in &plan.direct {
            emitter.direct(tally, plan.totals_only);
        }
    }

    fn before(&self, instruction: Value) -> Builder {
        self.library.module.before(instruction)
    }

    fn call(&self, builder: &Builder, name: &str, arguments: &[Value]) -> Value {
        self.library.call(builder, name, arguments)
    }

    fn number(&self, value: u32) -> Value {
        self.library.number(value)
    }

    fn truth(&self, value: bool) -> Value {
        self.library.module.const_int(1, value.into())
    }

    fn register(&self, bits: u32) -> Register {
        self.library.register(self.function, bits)
    }

    fn plain(&self, increment: &Increment) {
        let builder = &self.before(increment.at);
        let generic = self.library.module.pointer(0);
        let counter = builder.cast_pointer(increment.pointer, generic);
        let uniform = increment.uniform_pointer.unwrap_or(generic.const_zero());
        let uniform = builder.cast_pointer(uniform, generic);
        let (amount, is_bit) = match increment.amount {
            Amount::One => (self.truth(true), true),
            Amount::If(condition) => (condition, true),
            Amount::Any(amount) => (amount, false),
            Amount::AboveOne(amount) => {
                self.call(builder, "count_above_one", &[amount, counter, uniform]);
                return;
            }
        };
        if is_bit && increment.counter.is_some() {
            let mask = self.call(builder, "active", &[]);
            self.call(builder, "count_lanes", &[mask, amount, counter, uniform]);
        } else {
            let amount = builder.resize(amount, self.library.module.int(64));
            self.call(builder, "count_each", &[amount, counter, uniform]);
        }
    }

    fn passes(&self, builder: &Builder, probe: Probe) -> Value {
        probe.gate.map_or(self.truth(true), |gate| {
            self.call(builder, "same", &[gate.condition, self.truth(gate.wanted)])
        })
    }

    /// Whether this lane takes the step.
    fn counts(&self, builder: &Builder, step: &Step) -> Value {
        match step.condition {
            Some(condition) if condition.ty().bits() == Some(1) => condition,
            Some(amount) => self.call(builder, "is_one", &[amount]),
            None => self.passes(builder, step.probe),
        }
    }

    fn mask(&mut self, probe: Probe) -> Value {
        if let Some(&mask) = self.masks.get(&probe) {
            return mask;
        }
        let builder = &self.before(probe.at);
        let mask = match probe.gate {
            None => self.call(builder, "active", &[]),
            Some(_) => self.call(builder, "active_if", &[self.passes(builder, probe)]),
        };
        self.masks.insert(probe, mask);
        mask
    }

    /// Passes the register through the function `name` at the step.
    fn step(&mut self, step: &Step, register: Register, name: &str, more: &[Value]) {
        let mask = self.mask(step.probe);
        let builder = &self.before(step.at);
        let counts = self.counts(builder, step);
        register.update(builder, |old| {
            self.call(builder, name, &[&[old, mask, counts], more].concat())
        });
    }

    fn direct(&mut self, tally: &Tally, totals_only: bool) {
        for step in &tally.steps {
            let mask = match totals_only {
                true => self.library.module.const_int(64, 0),
                false => self.mask(step.probe),
            };
            let (builder, cell) = (&self.before(step.at), self.number(tally.cell));
            let (counts, has_pair) = (self.counts(builder, step), self.truth(!totals_only));
            self.call(builder, "direct", &[mask, counts, cell, has_pair]);
        }
    }

    fn held(&mut self, held: &Held) {
        let mut registers = Vec::new();
        for part in &held.parts {
            let own: Vec<Register> = part.tallies.iter().map(|_| self.register(32)).collect();
            match part.pace {
                Pace::Once => self.add_steps(part, &own),
                Pace::Steady {
                    before,
                    after,
                    bits,
                } => self.steady(part, &own, [before, after], bits),
                Pace::Voting { top, clock } => {
                    self.guard(part, &own, top, clock);
                    self.add_steps(part, &own);
                }
            }
            registers.extend(own.into_iter().zip(&part.tallies));
        }
        for &at in &held.flushes {
            for batch in registers.chunks(BATCH_REGISTERS) {
                let mut arguments = vec![self.number(batch[0].1.cell)];
                arguments.extend(batch.iter().map(|(register, _)| register.slot));
                self.call(
                    &self.before(at),
                    &format!("flush.{}", batch.len()),
                    &arguments,
                );
            }
        }
    }

    fn add_steps(&mut self, part: &Part, registers: &[Register]) {
        for (tally, register) in part.tallies.iter().zip(registers) {
            for row in tally.rows() {
                if row.len() >= LONG_ROW && self.library.has_redux {
                    let (builder, bits) = self.gather(row, |place| 1 << place);
                    register.update(&builder, |old| {
                        self.call(&builder, "tally_row", &[old, bits])
                    });
                    continue;
                }
                for step in row {
                    if step.is_unconditional() {
                        self.step(step, *register, "tally", &[]);
                    } else {
                        let units = UNITS.map(|unit| self.number(unit));
                        self.step(step, *register, "add_either", &units);
                    }
                }
            }
        }
    }

    /// The sum of `worth` over the steps of the row that a lane takes, and the place where it is known.
    fn gather(&self, row: &[Step], worth: impl Fn(usize) -> u32) -> (Builder, Value) {
        let sum = self.register(32);
        sum.clear(&self.before(row[0].at));
        for (place, step) in row.iter().enumerate() {
            let builder = &self.before(step.at);
            let (unit, passes) = (self.number(worth(place)), self.passes(builder, step.probe));
            sum.update(builder, |old| {
                self.call(builder, "add_now", &[old, unit, passes])
            });
        }
        let builder = self.before(row[row.len() - 1].at);
        let sum = sum.get(&builder);
        (builder, sum)
    }

    fn absorb(
        &self,
        builder: &Builder,
        register: Register,
        entered: Value,
        runs: Register,
        tally: &Tally,
    ) {
        let (runs, wide) = (runs.get(builder), self.library.module.int(64));
        let (is_wide, runs) = (self.truth(runs.ty() == wide), builder.resize(runs, wide));
        let cell = self.number(tally.cell);
        register.update(builder, |old| {
            self.call(builder, "absorb", &[old, entered, runs, is_wide, cell])
        });
    }

    fn steady(&self, part: &Part, registers: &[Register], ends: [Value; 2], bits: u32) {
        let [before, after] = &ends.map(|end| self.before(end));
        let entered = self.call(before, "active", &[]);
        let module = self.library.module;
        for (tally, register) in part.tallies.iter().zip(registers) {
            let runs = self.register(bits);
            runs.clear(before);
            runs.add(&self.before(tally.steps[0].at), module.const_int(bits, 1));
            self.absorb(after, *register, entered, runs, tally);
        }
    }

    /// Empties a loop's registers before any half of one can overflow.
    fn guard(&self, part: &Part, registers: &[Register], top: Value, clock: Option<usize>) {
        let top = &self.before(top);
        let watched = clock.map_or_else(|| self.register(32), |place| registers[place]);
        // A clock counts the iterations in its upper half, and a register of our own in its lower.
        let most_steps = part.tallies.iter().map(|tally| tally.steps.len()).max();
        let limit = 0x4000 / most_steps.unwrap_or(1).next_power_of_two() as u32;
        let (danger, cell) = (
            self.number(limit << 16 | limit),
            self.number(part.tallies[0].cell),
        );
        let mut arguments = vec![watched.slot, danger, cell];
        arguments.extend(registers.iter().map(|register| register.slot));
        self.call(top, &format!("guard.{}", registers.len()), &arguments);
        if clock.is_none() {
            watched.add(top, self.number(1));
        }
    }
}
