//! A value that the counting code keeps for each lane.

use crate::ir::{Builder, Value};

/// A stack slot, until the optimiser makes it a register.
pub(crate) struct Register {
    pub(crate) slot: Value,
    zero: Value,
}

impl Register {
    /// One that holds `zero`, and has its type. `stack` is the address space of the stack.
    pub(super) fn new(builder: &Builder, zero: Value, stack: u32) -> Self {
        let slot = builder.allocate(&zero.ty, stack);
        let register = Self { slot, zero };
        register.clear(builder);
        register
    }

    pub(crate) fn get(&self, builder: &Builder) -> Value {
        builder.load(&self.zero.ty, &self.slot)
    }

    pub(crate) fn set(&self, builder: &Builder, value: &Value) {
        builder.store(value, &self.slot);
    }

    pub(crate) fn clear(&self, builder: &Builder) {
        self.set(builder, &self.zero);
    }

    /// Gets its value, and clears it.
    pub(crate) fn take(&self, builder: &Builder) -> Value {
        let value = self.get(builder);
        self.clear(builder);
        value
    }

    pub(crate) fn update(&self, builder: &Builder, change: impl FnOnce(&Value) -> Value) {
        self.set(builder, &change(&self.get(builder)));
    }

    /// The amount is an integer of any width.
    pub(crate) fn add(&self, builder: &Builder, amount: &Value) {
        let amount = builder.convert(amount, self.zero.ty.clone());
        self.update(builder, |old| builder.add(old, &amount));
    }
}
