//! Finds where a thread may wait for other threads. Counting code makes the lanes of a wave wait for
//! each other too, and the two must not wait in a circle.

use super::cfg::Loop;
use crate::counting::sites::Body;
use crate::ir::{Callee, Instruction, Module, Operation};
use crate::names::INTRINSIC_PREFIX;
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;

/// Whether it is a call that may be a barrier or a vote, or lead to one.
fn may_synchronise(module: &Module, instruction: &Instruction) -> bool {
    match instruction.callee() {
        None => false,
        Some(Callee::Pointer) => true,
        Some(Callee::Assembly { has_effects, .. }) => *has_effects,
        Some(Callee::Global(name)) if name.starts_with(INTRINSIC_PREFIX) => module
            .function_named(name)
            .is_none_or(|(_, intrinsic)| module.attributes(intrinsic).has("convergent")),
        Some(Callee::Global(name)) => !name.starts_with(RUNTIME_PREFIX),
    }
}

pub(crate) fn may_synchronise_in(body: &Body, block: usize) -> bool {
    (body.own_code(block)).any(|at| may_synchronise(body.module, at))
}

/// Whether a thread in the loop may be waiting for others, at a barrier or through memory. `ptxas` then
/// lets those that leave it early go on alone.
pub(crate) fn may_wait_in(body: &Body, this: &Loop) -> bool {
    let mut code = this.blocks.iter().flat_map(|&block| body.own_code(block));
    code.any(|at| at.is_volatile_or_atomic() || may_synchronise(body.module, at))
}

/// Whether the loop has a volatile or atomic load, which is how a persistent kernel waits for work.
pub(crate) fn polls_memory(body: &Body, this: &Loop) -> bool {
    let mut code = this.blocks.iter().flat_map(|&block| body.own_code(block));
    code.any(|at| matches!(at.operation, Operation::Load { is_ordered: true }))
}
