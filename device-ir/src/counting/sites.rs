//! Recognises what LLVM's instrumentation left in a function.

use crate::llvm::{Kind, Module, Opcode, Value};

pub(super) const COUNTING_FUNCTION: &str = "__llvm_profile_instrument_gpu";

/// One of a function's counters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Counter {
    pub(super) array: Value,
    /// LLVM 23 keeps a second array, for what whole waves count.
    pub(super) uniform_array: Option<Value>,
    pub(super) index: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Amount {
    One,
    /// One in the lanes where this is one.
    If(Value),
    /// Mostly a condition that the optimiser has turned into arithmetic, such as `x & 1`.
    Any(Value),
    /// What `If` leaves of `Any`. The optimiser drops it where it can never be.
    AboveOne(Value),
}

/// An instruction that adds to a counter.
#[derive(Clone, Copy)]
pub(super) struct Increment {
    pub(super) at: Value,
    pub(super) pointer: Value,
    pub(super) uniform_pointer: Option<Value>,
    /// Absent if it is only known at run time.
    pub(super) counter: Option<Counter>,
    pub(super) amount: Amount,
}

pub(super) fn is_counters(global: Value) -> bool {
    global.name().starts_with("__profc_")
}

pub(super) fn is_byte_counters(module: Module, global: Value) -> bool {
    let first = || global.initializer()?.elements().first().copied();
    is_counters(global) && first().is_some_and(|counter| counter.ty() == module.int(8))
}

fn is_record(global: Value) -> bool {
    global.name().starts_with("__profd_")
}

pub(super) fn increment(module: Module, at: Value) -> Option<Increment> {
    let (pointer, uniform_pointer, step) = match at.callee() {
        Some(callee) if callee.name() == COUNTING_FUNCTION => {
            let uniform = Some(at.operand(1)).filter(|pointer| pointer.kind() != Kind::Null);
            (at.operand(0), uniform, at.operand(2))
        }
        // LLVM 22 has no counting function.
        None if at.is_atomic_add() && at.users().is_empty() => {
            counter_at(module, at.operand(0), 8)?;
            (at.operand(0), None, at.operand(1))
        }
        _ => return None,
    };
    let counter = counter_at(module, pointer, 8).and_then(|mut counter| {
        if let Some(uniform) = uniform_pointer {
            let (array, offset) = module.base_and_offset(uniform)?;
            (offset == u64::from(counter.index) * 8).then_some(())?;
            counter.uniform_array = Some(array);
        }
        Some(counter)
    });
    let amount = match step {
        _ if step.as_int() == Some(1) => Amount::One,
        _ if step.is(Opcode::ZERO_EXTEND) && step.operand(0).ty().bits() == Some(1) => {
            Amount::If(step.operand(0))
        }
        _ => Amount::Any(step),
    };
    Some(Increment {
        at,
        pointer,
        uniform_pointer,
        counter,
        amount,
    })
}

/// The single-byte counter that an instruction marks as reached.
pub(super) fn mark(module: Module, at: Value) -> Option<Counter> {
    is_zero_byte_store(at).then(|| counter_at(module, at.operand(1), 1))?
}

/// Whether an instruction is there for the profile alone.
pub(super) fn is_update(module: Module, at: Value) -> bool {
    increment(module, at).is_some()
        || mark(module, at).is_some()
        || wave_size_store(module, at).is_some()
}

fn is_zero_byte_store(at: Value) -> bool {
    at.is(Opcode::STORE)
        && at.operand(0).as_int() == Some(0)
        && at.operand(0).ty().bits() == Some(8)
}

pub(super) fn counter_at(module: Module, pointer: Value, width: u64) -> Option<Counter> {
    let (array, offset) = module.base_and_offset(pointer)?;
    let index = u32::try_from(offset / width).ok()?;
    is_counters(array).then_some(Counter {
        array,
        uniform_array: None,
        index,
    })
}

/// The record that an instruction writes the wave's size to.
pub(super) fn wave_size_store(module: Module, at: Value) -> Option<Value> {
    let pointer = at.is(Opcode::STORE).then(|| at.operand(1))?;
    let (record, _) = module.base_and_offset(pointer)?;
    is_record(record).then_some(record)
}
