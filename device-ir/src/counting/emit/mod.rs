//! Writes the code of a plan into its function: calls of the [library](super::library), and little else.

mod covers;
mod emitter;
mod memory;
mod own;
mod packed;
mod totals;

use super::library::Library;
use super::plan::Plan;
use crate::error::Error;
use crate::ir::{Edits, Function};
use emitter::Emitter;

pub(super) fn carry_out(
    plan: &Plan,
    function: &mut Function,
    library: &Library,
) -> Result<(), Error> {
    let mut edits = Edits::new(function);
    let (mut emitter, storage) = (Emitter::new(library, &edits), &plan.storage);
    for increment in &storage.in_counters {
        emitter.in_counters(increment);
    }
    for registers in &storage.own {
        emitter.own_registers(registers);
    }
    for registers in &storage.totals {
        emitter.total_registers(registers);
    }
    for registers in &storage.packed {
        emitter.packed_registers(registers);
    }
    for tally in &storage.in_cells {
        emitter.in_cells(tally, storage.totals_only);
    }
    for register in &plan.covers {
        emitter.cover_register(register);
    }
    plan.replaced.iter().for_each(|&at| edits.remove(at));
    edits.apply(function)
}
