//! Counts that have no register, and go to memory at once.

use super::emitter::{Emitter, number, truth};
use crate::counting::plan::tally::Tally;
use crate::counting::sites::{Increment, Step};
use crate::ir::{Type, Value};

impl Emitter<'_> {
    /// One lane adds for the wave, if the counter is fixed and the step is 0 or 1. Otherwise each does.
    pub(super) fn in_counters(&self, increment: &Increment) {
        let builder = &self.before(increment.at);
        let generic = |pointer| builder.convert(pointer, Type::Pointer(0));
        let counter = &generic(&increment.pointer);
        let uniform = increment.uniform_pointer.as_ref().map(generic);
        let uniform = &uniform.unwrap_or(Value::zero(Type::Pointer(0)));
        let (step, is_bit) = match &increment.step {
            Step::One => (&truth(true), true),
            Step::If(condition) => (condition, true),
            Step::Any(step) => (step, false),
            Step::AboveOne(step) => {
                self.call(builder, "count_above_one", &[step, counter, uniform]);
                return;
            }
        };
        if is_bit && increment.counter.is_some() {
            let mask = &self.call(builder, "active", &[]);
            self.call(builder, "count_lanes", &[mask, step, counter, uniform]);
        } else {
            let step = &builder.convert(step, Type::Int(64));
            self.call(builder, "count_each", &[step, counter, uniform]);
        }
    }

    pub(super) fn in_cells(&mut self, tally: &Tally) {
        for tick in &tally.ticks {
            let (builder, ticks) = self.ticks(tick);
            let mask = match self.totals_only {
                true => Value::zero(Type::Int(64)),
                false => self.mask(tick, &ticks),
            };
            self.call(
                &builder,
                "tick_in_cells",
                &[&mask, &ticks, &number(tally.cell)],
            );
        }
    }
}
