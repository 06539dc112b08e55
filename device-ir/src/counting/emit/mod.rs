//! Writes the code of a plan into its function: calls of the [library](super::library), and little else.

mod covers;
mod emitter;
mod flags;
mod halves;
mod memory;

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
    let storage = &plan.storage;
    let mut emitter = Emitter::new(library, function, &edits, storage.totals_only);
    for increment in &storage.in_counters {
        emitter.in_counters(increment);
    }
    for halves in &storage.halves {
        emitter.halves(halves);
    }
    for flags in &storage.flags {
        emitter.flags(flags);
    }
    for tally in &storage.in_cells {
        emitter.in_cells(tally);
    }
    for register in &plan.covers {
        emitter.cover_register(register);
    }
    plan.replaced.iter().for_each(|&at| edits.remove(at));
    edits.apply(function)
}
