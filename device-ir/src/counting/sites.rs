//! Recognises what LLVM's instrumentation left in a function.

use crate::error::Error;
use crate::ir::{Function, Instruction, Module, Operation, Place, Symbol, Type, Value, Variable};
use crate::names::{
    COUNTERS_PREFIX, INTRINSIC_PREFIX, RECORD_PREFIX, REGISTRATION_PREFIX, TIMESTAMP_FUNCTION,
};
use gpu_pgo_contract::llvm::symbol::COUNTING_FUNCTION;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Casts and element pointers on the way to a counter. LLVM writes two at most.
const MOST_ADDRESS_LINKS: usize = 16;

/// One of a function's counters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Counter {
    /// Its function's counters.
    pub(super) array: Symbol,
    /// LLVM 23 keeps a second array, for what whole waves count.
    pub(super) uniform_array: Option<Symbol>,
    pub(super) index: u32,
}

/// What an increment adds.
#[derive(Clone)]
pub(super) enum Step {
    One,
    /// 1 in the lanes where this condition holds. That is how LLVM counts a `select`.
    If(Value),
    /// Any other value. Mostly it is a condition that the optimiser made arithmetic of, as in `x & 1`.
    Any(Value),
    /// The value in the lanes where it is more than 1. This is what is left of `Any` once a tick
    /// counts the lanes where it is 1. The optimiser drops it where it can never be.
    AboveOne(Value),
}

/// An instruction that adds to a counter: what `llvm.instrprof.increment` has become.
#[derive(Clone)]
pub(super) struct Increment {
    pub(super) at: Place,
    pub(super) pointer: Value,
    pub(super) uniform_pointer: Option<Value>,
    /// What the pointers lead to. `None` if that is only known at run time.
    pub(super) counter: Option<Counter>,
    pub(super) step: Step,
}

/// An instruction that is there for the profile alone.
pub(super) enum Site {
    Increment(Increment),
    /// It clears a single-byte counter, which says that it was reached: `llvm.instrprof.cover`.
    Cover(Counter),
    /// It writes the wave's size into the function's record.
    WaveSize {
        record: Symbol,
        size: Value,
    },
    /// It notes when the function first ran, for `-ftemporal-profile`.
    Timestamp,
}

/// A function, with what counting needs to know of its instructions.
pub(super) struct Body<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    /// The instruction behind each name.
    definitions: HashMap<&'a str, &'a Instruction>,
    pub(super) sites: BTreeMap<Place, Site>,
}

/// Whether it is a function's array of counters.
pub(super) fn is_counters(variable: &Variable) -> bool {
    variable.name().starts_with(COUNTERS_PREFIX)
}

pub(super) fn is_byte_counters(variable: &Variable) -> bool {
    let is_bytes = |(_, element)| element == Type::Int(8);
    is_counters(variable) && variable.ty.as_array().is_some_and(is_bytes)
}

impl<'a> Body<'a> {
    /// Fails at an update of a counter that is of no known kind.
    pub(super) fn of(module: &'a Module, symbol: Symbol) -> Result<Self, Error> {
        let function = module.function(symbol);
        let mut body = Self {
            module,
            function,
            definitions: function.definitions(),
            sites: BTreeMap::new(),
        };
        for at in function.places() {
            if let Some(site) = body.site(at)? {
                body.sites.insert(at, site);
            }
        }
        Ok(body)
    }

    pub(super) fn increment(&self, at: Place) -> Option<&Increment> {
        match self.sites.get(&at)? {
            Site::Increment(increment) => Some(increment),
            _ => None,
        }
    }

    pub(super) fn cover(&self, at: Place) -> Option<Counter> {
        match self.sites.get(&at)? {
            Site::Cover(counter) => Some(*counter),
            _ => None,
        }
    }

    /// A block's instructions, less its increments.
    pub(super) fn own_code(&self, block: usize) -> impl Iterator<Item = &Instruction> {
        let places = self.function.places_in(block);
        let own = places.filter(|&at| self.increment(at).is_none());
        own.map(|at| &self.function[at])
    }

    /// What makes a value, unless it is a constant or an argument.
    pub(super) fn definition(&self, value: &Value) -> Option<&'a Operation> {
        Some(&self.definitions.get(&*value.text)?.operation)
    }

    fn site(&self, at: Place) -> Result<Option<Site>, Error> {
        let instruction = &self.function[at];
        let called = instruction.called_name();
        Ok(match &instruction.operation {
            _ if called == Some(TIMESTAMP_FUNCTION) => Some(Site::Timestamp),
            _ if called == Some(COUNTING_FUNCTION) => match &instruction.operands()?[..] {
                [pointer, uniform, step] if step.ty == Type::Int(64) => {
                    let uniform = Some(uniform).filter(|uniform| !uniform.is_null());
                    Some(self.increment_of(at, pointer, uniform, step))
                }
                _ => return Err(instruction.error("a counter, a uniform counter and a step")),
            },
            // Up to LLVM 22 an increment is an atomic addition, and not a call.
            Operation::AtomicAdd { pointer, amount } if self.leads_to_counters(pointer) => {
                if amount.ty != Type::Int(64) {
                    return Err(instruction.error("a step of 64 bits"));
                }
                Some(self.increment_of(at, pointer, None, amount))
            }
            Operation::Store { value, pointer, .. } => {
                self.site_of_store(instruction, value, pointer)?
            }
            Operation::Atomic | Operation::Call(_)
                if (instruction.globals()).any(|name| name.starts_with(COUNTERS_PREFIX))
                    && called.is_none_or(|name| {
                        !name.starts_with(INTRINSIC_PREFIX)
                            && !name.starts_with(REGISTRATION_PREFIX)
                    }) =>
            {
                return Err(instruction.error("a known way to update a counter"));
            }
            _ => None,
        })
    }

    fn site_of_store(
        &self,
        store: &Instruction,
        value: &Value,
        pointer: &Value,
    ) -> Result<Option<Site>, Error> {
        let Some((symbol, _)) = self.base_and_offset(pointer) else {
            return Ok(None);
        };
        let variable = self.module.variable(symbol);
        Ok(match value.as_int() {
            Some(0) if is_byte_counters(variable) && value.ty == Type::Int(8) => {
                self.counter_at(pointer, 1).map(Site::Cover)
            }
            // An increment must be atomic, or lanes would lose each other's counts.
            _ if is_counters(variable) && !is_byte_counters(variable) => {
                return Err(store.error("an atomic update of the counter"));
            }
            Some(_) if variable.name().starts_with(RECORD_PREFIX) => Some(Site::WaveSize {
                record: symbol,
                size: value.clone(),
            }),
            _ => None,
        })
    }

    fn increment_of(
        &self,
        at: Place,
        pointer: &Value,
        uniform: Option<&Value>,
        step: &Value,
    ) -> Site {
        let counter = self.counter_at(pointer, 8).and_then(|mut counter| {
            if let Some(uniform) = uniform {
                let (array, offset) = self.base_and_offset(uniform)?;
                (offset? == u64::from(counter.index) * 8).then_some(())?;
                counter.uniform_array = Some(array);
            }
            Some(counter)
        });
        let step = match self.definition(step) {
            _ if step.as_int() == Some(1) => Step::One,
            Some(Operation::ZeroExtend(bit)) if bit.ty == Type::Int(1) => Step::If(bit.clone()),
            _ => Step::Any(step.clone()),
        };
        Site::Increment(Increment {
            at,
            pointer: pointer.clone(),
            uniform_pointer: uniform.cloned(),
            counter,
            step,
        })
    }

    /// `width` is the size of one counter in bytes.
    fn counter_at(&self, pointer: &Value, width: u64) -> Option<Counter> {
        let (array, offset) = self.base_and_offset(pointer)?;
        let index = u32::try_from(offset? / width).ok()?;
        is_counters(self.module.variable(array)).then_some(Counter {
            array,
            uniform_array: None,
            index,
        })
    }

    /// The variable that a pointer leads into, and how far if that is fixed.
    fn base_and_offset(&self, pointer: &Value) -> Option<(Symbol, Option<u64>)> {
        let (mut pointer, mut total) = (pointer.clone(), Some(0u64));
        for _ in 0..MOST_ADDRESS_LINKS {
            if let Some(name) = pointer.as_global() {
                return Some((self.module.variable_named(name)?.0, total));
            }
            let (base, offset) = match self.definition(&pointer) {
                Some(Operation::Address { base, offset }) => (base.clone(), *offset),
                _ => pointer.derived_from()?,
            };
            (pointer, total) = (
                base,
                total
                    .zip(offset)
                    .map(|(one, other)| one.wrapping_add(other)),
            );
        }
        None
    }

    /// Whether the pointer leads into some array of counters. It may go through selects and phis,
    /// where the optimiser has merged the updates of several counters into one.
    fn leads_to_counters(&self, pointer: &Value) -> bool {
        let (mut pending, mut seen) = (vec![pointer], HashSet::new());
        while let Some(pointer) = pending.pop() {
            match self.definition(pointer) {
                Some(_) if !seen.insert(&pointer.text) => {}
                Some(Operation::Address { base, .. }) => pending.push(base),
                Some(Operation::Select(choices)) => pending.extend(choices),
                Some(Operation::Phi(phi)) => {
                    pending.extend(phi.incoming.iter().map(|(each, _)| each))
                }
                _ => {
                    let global = pointer.underlying_global();
                    if global.is_some_and(|name| name.starts_with(COUNTERS_PREFIX)) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
