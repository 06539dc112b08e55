//! What the code for every kind of storage is made of: calls, registers, votes and ticks.

use crate::counting::library::{Batch, Library, Register};
use crate::counting::plan::tally::{BranchSide, Tick};
use crate::ir::{Builder, Edits, Function, Place, Type, Value};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Code that is added at one place runs in the order of adding, so ticks go in before their flushes.
pub(super) struct Emitter<'a> {
    pub(super) library: &'a Library,
    function: &'a Function,
    edits: &'a Edits,
    pub(super) totals_only: bool,
    /// The result of the vote at each origin so far. Several ticks may share one.
    masks: HashMap<Place, Value>,
    /// The blocks whose code has been copied ahead of a branch, each with that place.
    copied: HashSet<(Place, usize)>,
    /// The names of the copies that are at each place.
    copies: HashMap<Place, HashMap<Rc<str>, Rc<str>>>,
}

pub(super) fn number(value: u32) -> Value {
    Value::int(32, value.into())
}

pub(super) fn truth(value: bool) -> Value {
    Value::int(1, value.into())
}

impl<'a> Emitter<'a> {
    pub(super) fn new(
        library: &'a Library,
        function: &'a Function,
        edits: &'a Edits,
        totals_only: bool,
    ) -> Self {
        Self {
            library,
            function,
            edits,
            totals_only,
            masks: HashMap::new(),
            copied: HashSet::new(),
            copies: HashMap::new(),
        }
    }

    pub(super) fn before(&self, at: Place) -> Builder<'a> {
        self.edits.before(at)
    }

    /// Calls a function of the library.
    pub(super) fn call(&self, builder: &Builder, name: &str, arguments: &[&Value]) -> Value {
        self.library.call(builder, name, arguments)
    }

    /// Calls a function that is written for the number of `values`, which follow the `fixed` arguments.
    pub(super) fn call_batch(
        &self,
        builder: &Builder,
        batch: Batch,
        fixed: &[&Value],
        values: &[Value],
    ) {
        self.library.call_batch(builder, batch, fixed, values);
    }

    /// A new register, which holds zero when the function starts.
    pub(super) fn register(&self, ty: Type) -> Register {
        self.library.register(self.edits, ty)
    }

    /// Where the code of a tick goes, and whether this lane ticks there.
    pub(super) fn ticks(&mut self, tick: &Tick) -> (Builder<'a>, Value) {
        let builder = self.before(tick.at);
        let mut ticks = match &tick.condition {
            Some(condition) if condition.ty == Type::Int(1) => condition.clone(),
            Some(step) => self.call(&builder, "is_one", &[step]),
            None => truth(true),
        };
        for side in &tick.way {
            let condition = self.condition_at(tick.at, side);
            ticks = self.call(
                &builder,
                "goes_on",
                &[&ticks, &condition, &truth(side.taken_if)],
            );
        }
        (builder, ticks)
    }

    /// The condition of a branch, worked out at a place ahead of it.
    fn condition_at(&mut self, at: Place, side: &BranchSide) -> Value {
        let names = self.copies.entry(at).or_default();
        if side.from != at.block && self.copied.insert((at, side.from)) {
            let code = self.function.blocks[side.from].instructions.iter();
            // What is atomic here is one of LLVM's increments.
            for instruction in code.filter(|each| each.opcode() != "atomicrmw") {
                self.edits.before(at).copy(instruction, names);
            }
        }
        let name = names
            .get(&side.condition.text)
            .unwrap_or(&side.condition.text);
        Value::new(Type::Int(1), name.clone())
    }

    /// The mask of the lanes that are at the tick's origin together. Only they may use it.
    pub(super) fn mask(&mut self, tick: &Tick, ticks: &Value) -> Value {
        if tick.is_hoisted() {
            return self.call(&self.before(tick.at), "active_if", &[ticks]);
        }
        self.vote_at(tick.origin)
    }

    /// The mask of the lanes that are at an origin together, for ticks that are not hoisted from it.
    pub(super) fn vote_at(&mut self, origin: Place) -> Value {
        let (library, builder) = (self.library, self.before(origin));
        let mask = self.masks.entry(origin);
        (mask.or_insert_with(|| library.call(&builder, "active", &[]))).clone()
    }

    /// Adds the unit to a register of 32 bits at the tick, with no vote.
    pub(super) fn add_at(&mut self, tick: &Tick, register: &Register, unit: &Value) {
        let (builder, ticks) = self.ticks(tick);
        register.update(&builder, |old| match tick.is_unconditional() {
            true => builder.add(old, unit),
            false => self.call(&builder, "add_now", &[old, unit, &ticks]),
        });
    }
}
