//! Moves ticks out of short blocks, to the branch that leads there. With no counting code inside, the
//! compiler can do without such a block's branch, as it would in a plain build.

use super::tally::{BranchSide, Tally, Tick};
use crate::counting::analysis::Analysis;
use crate::ir::{Instruction, Operation};
use gpu_pgo_contract::vendor::Vendor;

/// The most instructions in a block that may be run without a branch.
const SHORT_BLOCK: usize = 16;
/// The same where the tick votes: one instruction and the branch, as of a select. A hoisted vote takes
/// more instructions, and lanes that pass the block over pay for it too.
const SHORT_VOTING_BLOCK: usize = 2;
/// The most branches that one tick is moved ahead of.
const LONGEST_WAY: usize = 8;
/// What any lane can compute with no harm, and with the same result each time.
#[rustfmt::skip]
const HARMLESS: [&str; 21] = [
    "add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "icmp", "fcmp", "select", "zext", "sext",
    "trunc", "bitcast", "getelementptr", "fadd", "fsub", "fmul", "fneg",
];

/// In a chain such as `a && b && c`, a tick goes to the first branch of them all. One that `votes`
/// costs more than a branch, so it stays behind those that may spare it.
pub(super) fn hoist(analysis: &Analysis, tally: &mut Tally, votes: bool) {
    // A condition may be worked out behind the branch.
    for tick in tally
        .ticks
        .iter_mut()
        .filter(|tick| tick.condition.is_none())
    {
        *tick = Tick::in_place(tick.origin);
        hoist_tick(analysis, tick, votes);
        tick.first_equivalent = analysis.cfg.first_equivalent[tick.at.block];
    }
}

fn hoist_tick(analysis: &Analysis, tick: &mut Tick, votes: bool) {
    let passes = |block| !votes && is_link(analysis, block);
    let mut block = tick.origin.block;
    let longest = if votes {
        SHORT_VOTING_BLOCK
    } else {
        SHORT_BLOCK
    };
    let is_arm = analysis.cfg.graph.successors[block].len() == 1
        && analysis.body.own_code(block).count() <= longest
        // On NVIDIA any instruction can have a predicate.
        && (analysis.vendor == Vendor::Nvidia || is_harmless(analysis, block));
    let mut moves = is_arm || passes(block);
    while moves && let Some(side) = side_into(analysis, block) {
        block = side.from;
        tick.at = analysis.body.function.terminator(block);
        tick.way.insert(0, side);
        moves = tick.way.len() < LONGEST_WAY && passes(block);
    }
}

/// The only way into the block, if that is a side of a branch in the same loop.
fn side_into(analysis: &Analysis, block: usize) -> Option<BranchSide> {
    let Analysis { body, cfg, .. } = analysis;
    let &[from] = &cfg.predecessors[block][..] else {
        return None;
    };
    let Operation::Branch { condition, .. } = &body.function.blocks[from].terminator().operation
    else {
        return None;
    };
    let is_plain =
        cfg.innermost[block] == cfg.innermost[from] && analysis.noreturn_call[from].is_none();
    Some(BranchSide {
        from,
        condition: condition.clone().filter(|_| is_plain)?,
        taken_if: cfg.graph.successors[from][0] == block,
    })
}

/// Whether the block only works out one more condition of a chain: it may lead where the branch
/// before it may.
fn is_link(analysis: &Analysis, block: usize) -> bool {
    let successors = &analysis.cfg.graph.successors;
    // LLVM counts an edge in a block of its own.
    let beyond = |&next: &usize| match successors[next][..] {
        [only] if analysis.body.own_code(next).count() == 1 => only,
        _ => next,
    };
    let shares_a_target = |side: BranchSide| {
        let other = beyond(&successors[side.from][usize::from(side.taken_if)]);
        successors[block].iter().any(|next| beyond(next) == other)
    };
    successors[block].len() == 2
        && side_into(analysis, block).is_some_and(shares_a_target)
        && is_harmless(analysis, block)
}

/// Whether the block is short, and lanes that do not take it could run it all the same.
fn is_harmless(analysis: &Analysis, block: usize) -> bool {
    let module = analysis.body.module;
    let is_harmless = |instruction: &Instruction| match instruction.called_name() {
        // It may not get a value that is poison.
        Some(_) if instruction.mentions("noundef") && !instruction.inputs().is_empty() => false,
        Some(name) => module.function_named(name).is_some_and(|(_, callee)| {
            let attributes = module.attributes(callee);
            attributes.has("speculatable") && !attributes.has("convergent")
        }),
        None => instruction.opcode() == "br" || HARMLESS.contains(&instruction.opcode()),
    };
    analysis.body.own_code(block).count() <= SHORT_BLOCK
        && analysis.body.own_code(block).all(is_harmless)
}
