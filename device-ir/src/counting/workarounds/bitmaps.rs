//! Makes every update of an MC/DC bitmap atomic.
//!
//! LLVM 18 sets a bit with a plain load and store, so lanes lose each other's bits, and conditions
//! that were shown to decide are reported as missed. Later releases have
//! [an atomic update](https://github.com/llvm/llvm-project/pull/96042).

use crate::error::Error;
use crate::ir::{Edits, Function, Instruction, Module, Operation, Type};
use crate::names::BITMAP_PREFIX;
use std::collections::HashSet;

/// Turns each store into an atomic `or` of the stored byte. That repeats the bits that were loaded,
/// which does no harm, since none is ever cleared.
pub(crate) fn make_atomic(module: &mut Module) -> Result<(), Error> {
    if !(module.variables()).any(|(_, each)| each.name().starts_with(BITMAP_PREFIX)) {
        return Ok(());
    }
    for symbol in module.definitions() {
        let function = module.function(symbol);
        let addresses = addresses_in_bitmaps(function);
        let mut edits = Edits::new(function);
        for at in function.places() {
            let instruction = &function[at];
            if let Operation::Store { value, pointer, .. } = &instruction.operation
                && uses_bitmap(instruction, &addresses)
            {
                if value.ty != Type::Int(8) {
                    return Err(instruction.error("a store of one byte of a bitmap"));
                }
                edits.before(at).atomic_or(pointer, value);
                edits.remove(at);
            }
        }
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
}

/// Every value that is computed from a bitmap's address. LLVM 18 does that in integers.
fn addresses_in_bitmaps(function: &Function) -> HashSet<&str> {
    let mut addresses = HashSet::new();
    loop {
        let known = addresses.len();
        for instruction in function.instructions() {
            let gives_contents = matches!(
                instruction.operation,
                Operation::Load { .. } | Operation::Atomic | Operation::Call(_)
            );
            if !gives_contents && uses_bitmap(instruction, &addresses) {
                addresses.extend(instruction.result.as_deref());
            }
        }
        if addresses.len() == known {
            return addresses;
        }
    }
}

fn uses_bitmap(instruction: &Instruction, addresses: &HashSet<&str>) -> bool {
    (instruction.globals()).any(|name| name.starts_with(BITMAP_PREFIX))
        || (!addresses.is_empty() && instruction.locals().any(|name| addresses.contains(name)))
}
