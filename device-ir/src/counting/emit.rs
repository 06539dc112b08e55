//! Writes the counting code of `wave` and `fast` into a function.

use super::library::{Library, Register};
use super::plan::{BATCH_REGISTERS, Held, Pace, Part, Plan, Word};
use super::sites::{Amount, Increment};
use super::tally::{Probe, Step, Tally};
use crate::llvm::{Builder, Value};
use std::collections::HashMap;

/// What a step adds to a tally's register when the wave is whole, and when it is not.
const UNITS: [u32; 2] = [1 << 16, 1];

/// What a probe found.
#[derive(Clone, Copy)]
struct Finding {
    passes: Value,
    /// The lanes that pass, as those lanes see it.
    mask: Value,
}

/// Code that is inserted at one place runs in the order of insertion, so steps go in before flushes.
pub(super) struct Emitter<'a> {
    library: &'a Library,
    function: Value,
    findings: HashMap<Probe, Finding>,
}

impl<'a> Emitter<'a> {
    pub(super) fn emit(library: &'a Library, function: Value, plan: &Plan) {
        let mut emitter = Self {
            library,
            function,
            findings: HashMap::new(),
        };
        plan.plain
            .iter()
            .for_each(|increment| emitter.plain(increment));
        plan.held.iter().for_each(|held| emitter.held(held));
        plan.words.iter().for_each(|word| emitter.word(word));
        plan.direct.iter().for_each(|tally| emitter.direct(tally));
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
        };
        if is_bit && increment.counter.is_some() {
            let mask = self.call(builder, "active", &[]);
            self.call(builder, "count_lanes", &[mask, amount, counter, uniform]);
        } else {
            let amount = builder.resize(amount, self.library.module.int(64));
            self.call(builder, "count_each", &[amount, counter, uniform]);
        }
    }

    fn find(&mut self, probe: Probe) -> Finding {
        if let Some(&finding) = self.findings.get(&probe) {
            return finding;
        }
        let builder = &self.before(probe.at);
        let finding = match probe.gate {
            None => Finding {
                passes: self.truth(true),
                mask: self.call(builder, "active", &[]),
            },
            Some(gate) => {
                let passes = self.call(builder, "same", &[gate.condition, self.truth(gate.wanted)]);
                Finding {
                    passes,
                    mask: self.call(builder, "active_if", &[passes]),
                }
            }
        };
        self.findings.insert(probe, finding);
        finding
    }

    /// Calls `name(mask, counts, rest…)` at the step, where `counts` says whether this lane does.
    fn call_at(&mut self, step: &Step, name: &str, rest: [u32; 2]) -> (Builder, Value) {
        let finding = self.find(step.probe);
        let counts = step.condition.unwrap_or(finding.passes);
        let [first, second] = rest.map(|value| self.number(value));
        let builder = self.before(step.at);
        let result = self.call(&builder, name, &[finding.mask, counts, first, second]);
        (builder, result)
    }

    fn direct(&mut self, tally: &Tally) {
        for step in &tally.steps {
            self.call_at(step, "direct", [tally.cell, tally.cell + 1]);
        }
    }

    fn word(&mut self, word: &Word) {
        let register = self.register(32);
        // The bits that are either set in every lane or in none.
        let mut unanimous = 0;
        for (place, tally) in word.tallies.iter().enumerate() {
            let (step, whole) = (&tally.steps[0], 1 << (2 * place));
            let (builder, bit) = self.call_at(step, "pick", [whole, whole << 1]);
            register.update(&builder, |old| builder.or(old, bit));
            if step.condition.is_none() {
                unanimous |= whole;
            }
        }
        let (unanimous, cell) = (self.number(unanimous), self.number(word.tallies[0].cell));
        for &at in &word.flushes {
            let builder = &self.before(at);
            self.call(
                builder,
                "flush_word",
                &[register.get(builder), unanimous, cell],
            );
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
            for step in &tally.steps {
                let (builder, unit) = self.call_at(step, "pick", UNITS);
                register.add(&builder, unit);
            }
        }
    }

    fn steady(&self, part: &Part, registers: &[Register], ends: [Value; 2], bits: u32) {
        let [before, after] = &ends.map(|end| self.before(end));
        let entered = self.call(before, "active", &[]);
        let module = self.library.module;
        for (tally, register) in part.tallies.iter().zip(registers) {
            let runs = self.register(bits);
            runs.clear(before);
            runs.add(&self.before(tally.steps[0].at), module.const_int(bits, 1));
            let runs = after.resize(runs.get(after), module.int(64));
            let rest = [
                entered,
                runs,
                self.truth(bits == 64),
                self.number(tally.cell),
            ];
            register.update(after, |old| {
                self.call(after, "absorb", &[&[old], &rest[..]].concat())
            });
        }
    }

    /// Empties a loop's registers before any half of one can overflow.
    fn guard(&self, part: &Part, registers: &[Register], top: Value, clock: Option<usize>) {
        let top = &self.before(top);
        let watched = clock.map_or_else(|| self.register(32), |place| registers[place]);
        // While both halves of the watched register are below `limit`, fewer than twice as many
        // iterations have run.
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
