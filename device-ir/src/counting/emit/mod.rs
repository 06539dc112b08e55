//! Writes the counting code of a plan into a function.

mod totals;
mod words;

use super::library::{Library, Register, number, truth};
use super::plan::{BATCH_REGISTERS, Held, Pace, Part, Plan};
use super::sites::{Amount, Increment};
use super::tally::{Probe, Step, Tally};
use crate::ir::{Builder, Edits, Place, Type, Value};
use std::collections::HashMap;

/// What a step adds to a tally's register when the wave is whole, and when it is not.
const UNITS: [u32; 2] = [1 << 16 | 1, 1 << 16];

/// From here on, one look at the wave for a whole row is cheaper than a vote for each step.
const LONG_ROW: usize = 4;

const WIDE: Type = Type::Int(64);

/// Code that is inserted at one place runs in the order of insertion, so steps go in before flushes.
pub(super) struct Emitter<'a> {
    library: &'a Library,
    edits: &'a Edits,
    /// The lanes that pass each probe, as those lanes see it.
    masks: HashMap<Probe, Value>,
}

impl<'a> Emitter<'a> {
    pub(super) fn emit(library: &'a Library, edits: &'a Edits, plan: &Plan) {
        let mut emitter = Self {
            library,
            edits,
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

    fn before(&self, at: Place) -> Builder<'a> {
        self.edits.before(at)
    }

    fn call(&self, builder: &Builder, name: &str, arguments: &[&Value]) -> Value {
        self.library.call(builder, name, arguments)
    }

    /// Calls `name.N`, where N is the number of `batch` arguments that follow the `fixed` ones.
    fn call_batch<'v>(
        &self,
        builder: &Builder,
        name: &str,
        fixed: &[&'v Value],
        batch: impl IntoIterator<Item = &'v Value>,
    ) {
        let arguments = Vec::from_iter(fixed.iter().copied().chain(batch));
        let name = format!("{name}.{}", arguments.len() - fixed.len());
        self.call(builder, &name, &arguments);
    }

    fn register(&self, bits: u32) -> Register {
        self.library.register(self.edits, Type::Int(bits))
    }

    fn plain(&self, increment: &Increment) {
        let builder = &self.before(increment.at);
        let generic = |pointer| builder.convert(pointer, Type::Pointer(0));
        let counter = &generic(&increment.pointer);
        let uniform = increment.uniform_pointer.as_ref().map(generic);
        let uniform = &uniform.unwrap_or(Value::zero(Type::Pointer(0)));
        let (amount, is_bit) = match &increment.amount {
            Amount::One => (&truth(true), true),
            Amount::If(condition) => (condition, true),
            Amount::Any(amount) => (amount, false),
            Amount::AboveOne(amount) => {
                self.call(builder, "count_above_one", &[amount, counter, uniform]);
                return;
            }
        };
        if is_bit && increment.counter.is_some() {
            let mask = &self.call(builder, "active", &[]);
            self.call(builder, "count_lanes", &[mask, amount, counter, uniform]);
        } else {
            let amount = &builder.convert(amount, WIDE);
            self.call(builder, "count_each", &[amount, counter, uniform]);
        }
    }

    fn passes(&self, builder: &Builder, probe: &Probe) -> Value {
        probe.gate.as_ref().map_or(truth(true), |gate| {
            self.call(builder, "same", &[&gate.condition, &truth(gate.wanted)])
        })
    }

    /// Whether this lane takes the step.
    fn counts(&self, builder: &Builder, step: &Step) -> Value {
        match &step.condition {
            Some(condition) if condition.ty == Type::Int(1) => condition.clone(),
            Some(amount) => self.call(builder, "is_one", &[amount]),
            None => self.passes(builder, &step.probe),
        }
    }

    fn mask(&mut self, probe: &Probe) -> Value {
        if let Some(mask) = self.masks.get(probe) {
            return mask.clone();
        }
        let builder = &self.before(probe.at);
        let mask = match probe.gate {
            None => self.call(builder, "active", &[]),
            Some(_) => self.call(builder, "active_if", &[&self.passes(builder, probe)]),
        };
        self.masks.insert(probe.clone(), mask.clone());
        mask
    }

    /// Passes the register through the function `name` at the step.
    fn step(&mut self, step: &Step, register: &Register, name: &str, more: &[&Value]) {
        let mask = &self.mask(&step.probe);
        let builder = &self.before(step.at);
        let counts = &self.counts(builder, step);
        register.update(builder, |old| {
            self.call(builder, name, &[&[old, mask, counts], more].concat())
        });
    }

    fn direct(&mut self, tally: &Tally, totals_only: bool) {
        for step in &tally.steps {
            let mask = match totals_only {
                true => Value::zero(WIDE),
                false => self.mask(&step.probe),
            };
            let (builder, cell) = (&self.before(step.at), number(tally.cell));
            let (counts, has_pair) = (self.counts(builder, step), truth(!totals_only));
            self.call(builder, "direct", &[&mask, &counts, &cell, &has_pair]);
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
                let slots = batch.iter().map(|(register, _)| &register.slot);
                let cell = number(batch[0].1.cell);
                self.call_batch(&self.before(at), "flush", &[&cell], slots);
            }
        }
    }

    fn add_steps(&mut self, part: &Part, registers: &[Register]) {
        let units = UNITS.map(number);
        for (tally, register) in part.tallies.iter().zip(registers) {
            for row in tally.rows() {
                if row.len() >= LONG_ROW && self.library.has_redux {
                    let (builder, bits) = self.gather(row, |place| 1 << place);
                    register.update(&builder, |old| {
                        self.call(&builder, "tally_row", &[old, &bits])
                    });
                    continue;
                }
                for step in row {
                    match step.is_unconditional() {
                        true => self.step(step, register, "tally", &[]),
                        false => self.step(step, register, "add_either", &units.each_ref()),
                    }
                }
            }
        }
    }

    /// The sum of `worth` over the steps of the row that a lane takes, and the place where it is known.
    fn gather(&self, row: &[Step], worth: impl Fn(usize) -> u32) -> (Builder<'a>, Value) {
        let sum = self.register(32);
        sum.clear(&self.before(row[0].at));
        for (place, step) in row.iter().enumerate() {
            let builder = &self.before(step.at);
            let (unit, passes) = (number(worth(place)), self.passes(builder, &step.probe));
            sum.update(builder, |old| {
                self.call(builder, "add_now", &[old, &unit, &passes])
            });
        }
        let builder = self.before(row[row.len() - 1].at);
        let sum = sum.get(&builder);
        (builder, sum)
    }

    fn steady(&self, part: &Part, registers: &[Register], ends: [Place; 2], bits: u32) {
        let [before, after] = &ends.map(|end| self.before(end));
        let entered = self.call(before, "active", &[]);
        for (tally, register) in part.tallies.iter().zip(registers) {
            let runs = self.register(bits);
            runs.clear(before);
            runs.add(&self.before(tally.steps[0].at), &Value::int(bits, 1));
            let runs = after.convert(&runs.get(after), WIDE);
            let (is_wide, cell) = (truth(bits == 64), number(tally.cell));
            register.update(after, |old| {
                self.call(after, "absorb", &[old, &entered, &runs, &is_wide, &cell])
            });
        }
    }

    /// Empties a loop's registers before any half of one can overflow.
    fn guard(&self, part: &Part, registers: &[Register], top: Place, clock: Option<usize>) {
        let top = &self.before(top);
        let watched = match clock {
            Some(place) => &registers[place],
            None => &self.register(32),
        };
        // A clock counts the iterations in its upper half, and a register of our own in its lower.
        let most_steps = part.tallies.iter().map(|tally| tally.steps.len()).max();
        let limit = 0x4000 / most_steps.unwrap_or(1).next_power_of_two() as u32;
        let (danger, cell) = (number(limit << 16 | limit), number(part.tallies[0].cell));
        let slots = registers.iter().map(|register| &register.slot);
        self.call_batch(top, "guard", &[&watched.slot, &danger, &cell], slots);
        if clock.is_none() {
            watched.add(top, &number(1));
        }
    }
}
