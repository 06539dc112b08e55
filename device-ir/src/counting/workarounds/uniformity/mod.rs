//! Keeps LLVM's AMD back end from taking a divergent operand of an atomic update for uniform.
//!
//! Where an address is uniform, its atomic optimiser has one lane do the update for all. But the
//! uniformity analysis takes two kinds of phi for uniform that are not:
//!
//! - in LLVM 18 to 23, one that joins a uniform and a divergent exit of a loop
//!   (see <https://github.com/llvm/llvm-project/pull/216296>);
//! - in LLVM 18 to 20, one that joins two long arms of a divergent branch
//!   (see <https://github.com/llvm/llvm-project/issues/137277>).
//!
//! Counting changes the shape of the code, so a program that was right then updates the wrong
//! address, or by the wrong amount. To *shield* an operand is to pass it through empty assembly,
//! which LLVM must take for divergent. That is done to each one that is not surely uniform.

use crate::counting::analysis::divergence::{Divergence, amd_intrinsic};
use crate::counting::library::Library;
use crate::error::Error;
use crate::ir::{Builder, Edits, Function, Place, Type, Value};

struct AtomicUpdate {
    at: Place,
    /// The amount and any offsets, each with its place among the instruction's operands.
    operands: Vec<(usize, Value)>,
    /// The first operand of an `atomicrmw`. An update of a buffer has offsets instead.
    address: Option<Value>,
}

/// Shields what may be divergent in each of the program's own atomic updates.
pub(crate) fn shield_atomics(function: &mut Function, library: &Library) -> Result<(), Error> {
    let updates = function
        .places()
        .map(|at| atomic_update(function, at).transpose());
    let updates = updates.flatten().collect::<Result<Vec<_>, _>>()?;
    if updates.is_empty() {
        return Ok(());
    }
    let divergence = Divergence::of(function);
    let mut edits = Edits::new(function);
    for AtomicUpdate {
        at,
        mut operands,
        address,
    } in updates
    {
        operands.retain(|(_, operand)| divergence.may_diverge(&operand.text, at.block));
        if let Some(address) = address {
            // A shielded address is enough: every lane then does its own update, whatever it adds.
            if divergence.may_diverge(&address.text, at.block)
                || operands
                    .iter()
                    .any(|(_, each)| shielding_function(library, &each.ty).is_none())
            {
                operands = vec![(0, address)];
            } else {
                // The address must stay uniform. If the optimiser merged this update with another, a
                // phi would choose it.
                let index = at.index + 1;
                library.call(&edits.before(Place { index, ..at }), "keep_apart", &[]);
            }
        }
        for (place, operand) in operands {
            if let Some(shielded) = shielded(library, &edits.before(at), &operand) {
                edits.set_operand(at, place, shielded);
            }
        }
    }
    edits.apply(function)
}

fn atomic_update(function: &Function, at: Place) -> Result<Option<AtomicUpdate>, Error> {
    let instruction = &function[at];
    let operands = || Ok::<_, Error>(instruction.operands()?.into_iter().enumerate());
    let (address, operands) = match amd_intrinsic(instruction) {
        None if instruction.opcode() == "atomicrmw" => {
            let mut operands = operands()?;
            (
                operands.next().map(|(_, address)| address),
                operands.collect(),
            )
        }
        // The amount and the offsets of each lane. The buffer, which is second, and the last two
        // operands must be scalars.
        Some(name) if name.contains("buffer.atomic.") => {
            let operands = operands()?.rev().skip(2);
            (None, operands.filter(|&(place, _)| place != 1).collect())
        }
        _ => return Ok(None),
    };
    Ok(Some(AtomicUpdate {
        at,
        operands,
        address,
    }))
}

/// The library's function that shields a value of this type. Only common types have one.
fn shielding_function(library: &Library, ty: &Type) -> Option<String> {
    Some(format!("shield.{ty}")).filter(|name| library.has(name))
}

/// The same value, in a form that LLVM takes for divergent. `None` if its type has no such form.
fn shielded(library: &Library, builder: &Builder, value: &Value) -> Option<Value> {
    Some(match &value.ty {
        // With an offset, LLVM still sees what the pointer leads into, and so in which memory.
        Type::Pointer(_) => builder.offset(value, &library.call(builder, "divergent_offset", &[])),
        ty => library.call(builder, &shielding_function(library, ty)?, &[value]),
    })
}

#[cfg(test)]
mod tests;
