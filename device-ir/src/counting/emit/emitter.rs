//! What the code for every kind of storage is made of: calls, registers, votes and ticks.

use crate::counting::library::{Library, Register};
use crate::counting::plan::tally::Tick;
use crate::counting::plan::vote::Vote;
use crate::ir::{Builder, Edits, Place, Type, Value};
use std::collections::HashMap;

/// Code that is added at one place runs in the order of adding, so ticks go in before their flushes.
pub(super) struct Emitter<'a> {
    pub(super) library: &'a Library,
    edits: &'a Edits,
    /// The result of each vote so far. Several ticks may share one.
    masks: HashMap<Vote, Value>,
}

pub(super) fn number(value: u32) -> Value {
    Value::int(32, value.into())
}

pub(super) fn truth(value: bool) -> Value {
    Value::int(1, value.into())
}

impl<'a> Emitter<'a> {
    pub(super) fn new(library: &'a Library, edits: &'a Edits) -> Self {
        Self {
            library,
            edits,
            masks: HashMap::new(),
        }
    }

    pub(super) fn before(&self, at: Place) -> Builder<'a> {
        self.edits.before(at)
    }

    /// Calls a function of the library.
    pub(super) fn call(&self, builder: &Builder, name: &str, arguments: &[&Value]) -> Value {
        self.library.call(builder, name, arguments)
    }

    /// Calls `name.N`, where N is the number of `batch` arguments that follow the `fixed` ones.
    pub(super) fn call_batch<'v>(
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

    /// A new register, which holds zero when the function starts.
    pub(super) fn register(&self, ty: Type) -> Register {
        self.library.register(self.edits, ty)
    }

    /// Whether this lane takes part in the vote.
    fn takes_part(&self, builder: &Builder, vote: &Vote) -> Value {
        vote.hoisted_from.as_ref().map_or(truth(true), |side| {
            self.call(builder, "equal", &[&side.condition, &truth(side.taken_if)])
        })
    }

    /// Whether this lane ticks. A tick with a condition is never hoisted.
    pub(super) fn ticks(&self, builder: &Builder, tick: &Tick) -> Value {
        match &tick.condition {
            Some(condition) if condition.ty == Type::Int(1) => condition.clone(),
            Some(step) => self.call(builder, "is_one", &[step]),
            None => self.takes_part(builder, &tick.vote),
        }
    }

    /// The mask of the lanes that take part in the vote. Only they may use it.
    pub(super) fn mask(&mut self, vote: &Vote) -> Value {
        if let Some(mask) = self.masks.get(vote) {
            return mask.clone();
        }
        let builder = &self.before(vote.at);
        let mask = match vote.hoisted_from {
            None => self.call(builder, "active", &[]),
            Some(_) => self.call(builder, "active_if", &[&self.takes_part(builder, vote)]),
        };
        self.masks.insert(vote.clone(), mask.clone());
        mask
    }

    /// At the tick, sets the register to `name(register, mask, ticks, more…)`.
    pub(super) fn tick(&mut self, tick: &Tick, register: &Register, name: &str, more: &[&Value]) {
        let mask = &self.mask(&tick.vote);
        let builder = &self.before(tick.at);
        let ticks = &self.ticks(builder, tick);
        register.update(builder, |old| {
            self.call(builder, name, &[&[old, mask, ticks], more].concat())
        });
    }

    /// Sums `unit(place in the row)` over the ticks that a lane has in the row, with no vote. Returns
    /// the end of the row too, where the sum is known.
    pub(super) fn sum_row(
        &self,
        row: &[Tick],
        unit: impl Fn(usize) -> u32,
    ) -> (Builder<'a>, Value) {
        let sum = self.register(Type::Int(32));
        sum.clear(&self.before(row[0].at));
        for (place, tick) in row.iter().enumerate() {
            let builder = &self.before(tick.at);
            let (unit, ticks) = (number(unit(place)), self.takes_part(builder, &tick.vote));
            sum.update(builder, |old| {
                self.call(builder, "add_now", &[old, &unit, &ticks])
            });
        }
        let builder = self.before(row[row.len() - 1].at);
        let sum = sum.get(&builder);
        (builder, sum)
    }
}
