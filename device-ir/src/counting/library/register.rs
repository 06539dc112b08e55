//! A value that the counting code keeps for each lane.

use crate::ir::{Builder, Type, Value};

/// A stack slot, until the optimiser makes it a register.
pub(crate) struct Register {
    pub(crate) slot: Value,
    ty: Type,
}

impl Register {
    /// One that holds zero. `stack` is the address space of the stack.
    pub(super) fn new(builder: &Builder, ty: Type, stack: u32) -> Self {
        let slot = builder.allocate(&ty, stack);
        let register = Self { slot, ty };
        register.clear(builder);
        register
    }

    pub(crate) fn get(&self, builder: &Builder) -> Value {
        builder.load(&self.ty, &self.slot)
    }

    pub(crate) fn clear(&self, builder: &Builder) {
        builder.store(&Value::zero(self.ty.clone()), &self.slot);
    }

    /// Gets its value, and clears it.
    pub(crate) fn take(&self, builder: &Builder) -> Value {
        let value = self.get(builder);
        self.clear(builder);
        value
    }

    pub(crate) fn update(&self, builder: &Builder, change: impl FnOnce(&Value) -> Value) {
        builder.store(&change(&self.get(builder)), &self.slot);
    }

    /// The amount is an integer of any width.
    pub(crate) fn add(&self, builder: &Builder, amount: &Value) {
        let amount = builder.convert(amount, self.ty.clone());
        self.update(builder, |old| builder.add(old, &amount));
    }
}
