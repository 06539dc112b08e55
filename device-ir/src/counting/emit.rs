//! Writes the counting code of `wave` and `fast` into a function.

use super::library::{Library, Register};
use super::plan::{Bank, Group, LoopPlan, Nest, Pace, Plan, Tally};
use super::sites::{Increment, Step};
use crate::llvm::{Builder, Value};

const LANES: usize = 32;

pub(super) struct Emitter<'a> {
    pub(super) library: &'a Library,
    pub(super) function: Value,
}

impl Emitter<'_> {
    /// Each step inserts after the earlier ones, where they share a place: a count is never made
    /// after the flush that should have taken it.
    pub(super) fn emit(&self, plan: &Plan) {
        for increment in &plan.plain {
            self.plain(increment);
        }
        for nest in &plan.nests {
            self.nest(nest);
        }
        for bank in &plan.banks {
            self.bank(bank);
        }
        for group in &plan.direct {
            self.each_sum(group, |builder, tally, mask, lanes| {
                let (whole, partial) = (tally.cells.whole, tally.cells.partial);
                let cells = [self.number(whole), self.number(partial)];
                self.call(builder, "direct", &[mask, lanes, cells[0], cells[1]]);
            });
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

    fn register(&self, bits: u32) -> Register {
        self.library.register(self.function, bits)
    }

    fn plain(&self, increment: &Increment) {
        let builder = &self.before(increment.at);
        let generic = self.library.module.pointer(0);
        let counter = builder.cast_pointer(increment.pointer, generic);
        let uniform = increment.uniform_pointer.unwrap_or(generic.const_zero());
        let uniform = builder.cast_pointer(uniform, generic);
        let wide = self.library.module.int(64);
        let step = match increment.step {
            Step::One => self.library.module.const_int(1, 1),
            Step::If(value) | Step::Any(value) => value,
        };
        if increment.counter.is_none() || matches!(increment.step, Step::Any(_)) {
            let step = builder.resize(step, wide);
            self.call(builder, "count_each", &[step, counter, uniform]);
            return;
        }
        let mask = self.call(builder, "active", &[]);
        let lanes = match increment.step {
            Step::One => self.call(builder, "lanes_in", &[mask]),
            _ => self.call(builder, "lanes_where", &[mask, step]),
        };
        self.call(builder, "count_lanes", &[mask, lanes, counter, uniform]);
    }

    /// Hands `deliver` each tally, the active lanes and their sum.
    fn each_sum(&self, group: &Group, mut deliver: impl FnMut(&Builder, &Tally, Value, Value)) {
        for tally in &group.tallies {
            let last = tally.conditions.last().map_or(group.at, |&(at, _)| at);
            let mut own = self.number(0);
            if tally.conditions.len() > 1 {
                for &(at, condition) in &tally.conditions {
                    let builder = self.before(at);
                    own = builder.add(own, builder.resize(condition, own.ty()));
                }
            }
            let builder = &self.before(last);
            let mask = self.call(builder, "active", &[]);
            let lanes = match tally.conditions[..] {
                [] => self.call(builder, "lanes_in", &[mask]),
                [(_, condition)] => self.call(builder, "lanes_where", &[mask, condition]),
                _ => self.call(builder, "sum", &[mask, own]),
            };
            deliver(builder, tally, mask, lanes);
        }
    }

    fn bank(&self, bank: &Bank) {
        let register = self.register(32);
        let first_cell = bank.groups[0].tallies[0].cells.whole;
        let mut count = 0;
        for group in &bank.groups {
            self.each_sum(group, |builder, tally, mask, lanes| {
                let place = [count % LANES, count / LANES * 16].map(|n| self.number(n as u32));
                let cell = self.number(tally.cells.partial);
                register.update(builder, |old| {
                    self.call(
                        builder,
                        "deposit",
                        &[old, mask, lanes, place[0], place[1], cell],
                    )
                });
                count += 1;
            });
        }
        for &at in &bank.flushes {
            let builder = &self.before(at);
            let kept = register.get(builder);
            for half in 0..count.div_ceil(LANES) as u32 {
                let place = [half * 16, 0xffff, first_cell + half * LANES as u32];
                let [shift, bits, cell] = place.map(|value| self.number(value));
                self.call(builder, "withdraw", &[kept, shift, bits, cell]);
            }
        }
    }

    fn nest(&self, nest: &Nest) {
        let held: Vec<(Register, u32)> = nest
            .loops
            .iter()
            .flat_map(|each| self.one_loop(each))
            .collect();
        for &at in &nest.flushes {
            let builder = &self.before(at);
            let mask = self.call(builder, "active", &[]);
            for batch in held.chunks(LANES / 2) {
                let first_cell = batch[0].1;
                let mut bank = self.number(0);
                for &(register, cell) in batch {
                    let (keeper, cell) = (self.number(cell - first_cell), self.number(cell));
                    let value = register.take(builder);
                    bank = self.call(builder, "collect", &[bank, mask, value, keeper, cell]);
                }
                let [shift, bits, cell] = [0, u32::MAX, first_cell].map(|value| self.number(value));
                self.call(builder, "withdraw", &[bank, shift, bits, cell]);
            }
        }
    }

    /// Returns the loop's registers, each with its first cell.
    fn one_loop(&self, plan: &LoopPlan) -> Vec<(Register, u32)> {
        let held: Vec<(Register, u32)> = plan
            .tallies()
            .map(|tally| (self.register(32), tally.cells.whole))
            .collect();
        match plan.pace {
            Pace::Steady { before, after } => self.steady(plan, &held, before, after),
            Pace::Voting { top, first_is_top } => self.voting(plan, &held, top, first_is_top),
        }
        held
    }

    fn steady(&self, plan: &LoopPlan, held: &[(Register, u32)], before: Value, after: Value) {
        let (before, after) = (&self.before(before), &self.before(after));
        let entered = self.call(before, "active", &[]);
        for (group, &(register, cell)) in plan.groups.iter().zip(held) {
            let runs = self.register(64);
            runs.take(before);
            runs.add(&self.before(group.at), self.library.module.const_int(64, 1));
            let (runs, cell) = (runs.get(after), self.number(cell));
            register.update(after, |old| {
                self.call(after, "absorb", &[old, entered, runs, cell])
            });
        }
    }

    fn voting(&self, plan: &LoopPlan, held: &[(Register, u32)], top: Value, first_is_top: bool) {
        let top = &self.before(top);
        let watched = if first_is_top {
            held[0].0
        } else {
            self.register(32)
        };
        // With both halves of the watched register below `limit`, fewer than twice as many
        // iterations have run, and no half of any register can overflow.
        let most_per_iteration = plan.tallies().map(|tally| tally.conditions.len()).max();
        let limit = 0x4000 / most_per_iteration.unwrap_or(1).next_power_of_two() as u32;
        let mut arguments = vec![
            watched.slot,
            self.number(limit << 16 | limit),
            self.number(held[0].1),
        ];
        arguments.extend(held.iter().map(|(register, _)| register.slot));
        self.call(top, &format!("guard.{}", held.len()), &arguments);
        if !first_is_top {
            watched.add(top, self.number(1));
        }

        let mut registers = held.iter();
        for group in &plan.groups {
            let start = &self.before(group.at);
            let unit = self.call(start, "unit", &[]);
            for (tally, (register, _)) in group.tallies.iter().zip(&mut registers) {
                if tally.conditions.is_empty() {
                    register.add(start, unit);
                }
                for &(at, condition) in &tally.conditions {
                    let builder = &self.before(at);
                    register.add(builder, self.call(builder, "unit_if", &[unit, condition]));
                }
            }
        }
    }
}
