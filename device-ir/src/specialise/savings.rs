//! What constants would save in a kernel. The unit is about one instruction of one wave.

use super::flow::Flow;
use super::frequency::Frequency;
use super::long_loops::LongLoop;
use super::loops;
use super::reads::Sources;
use super::verdict::Use;
use crate::ir::{Instruction, Operation, Type};
use crate::names::INTRINSIC_PREFIX;

const MEMORY_COST: f64 = 4.0;
const CALL_COST: f64 = 30.0;
/// Neither vendor has an instruction that divides integers.
const DIVISION_COST: f64 = 24.0;
const WIDE_DIVISION_COST: f64 = 48.0;
const FLOAT_DIVISION_COST: f64 = 10.0;
/// Of that, what a constant divisor saves: it leaves a multiplication and a shift or two.
const SAVED_OF_DIVISION: f64 = 0.75;
/// Of a floating-point one: the reciprocal is known, but the quotient must still be rounded exactly.
const SAVED_OF_FLOAT_DIVISION: f64 = 0.3;
/// A comparison and a branch.
const BRANCH_COST: f64 = 2.0;
/// The test for no rounds, and the sharing out of rounds between an unrolled loop and its remainder.
const LOOP_START_COST: f64 = 8.0;
const ROUND_COST: f64 = 3.0;
/// In instructions, before they are simplified. A longer loop with constant bounds is unrolled by a few
/// rounds only, and only if one round is no larger than the second figure.
const MOST_UNROLLED: f64 = 1_000.0;
const SMALL_LOOP: usize = 18;
/// A constant term of an index mostly becomes the offset of an access, and saves a part of an instruction.
const SAVED_OF_INDEXING: f64 = 0.5;

pub(super) struct Saving {
    /// All of them must be constants.
    pub(super) sources: Sources,
    pub(super) amount: f64,
    pub(super) from: Use,
}

pub(super) struct Estimate {
    /// Of one run of the kernel as it is.
    pub(super) cost: f64,
    pub(super) savings: Vec<Saving>,
}

/// `already_unrolled` bound the loops that a plain build unrolls by a few rounds as it is.
pub(super) fn estimate(
    flow: &Flow,
    frequency: &Frequency,
    already_unrolled: Sources,
    long_loops: &[LongLoop],
) -> Estimate {
    let (mut total, mut savings) = (0.0, Vec::new());
    for &block in &flow.cfg.rpo {
        for instruction in &flow.kernel.blocks[block].instructions {
            total += frequency.blocks[block] * cost(instruction);
            savings.extend(
                saving(flow, instruction).map(|(sources, each, from)| Saving {
                    sources,
                    amount: frequency.blocks[block] * each,
                    from,
                }),
            );
        }
    }
    let counted = loops::folds(flow).into_iter().enumerate();
    for (index, folds) in counted.filter(|(_, folds)| folds.rounds != 0) {
        let (rounds, size) = (frequency.rounds[index], loops::size(flow, index));
        let is_unrolled_whole = rounds * size as f64 <= MOST_UNROLLED;
        let is_unrolled_anew = size <= SMALL_LOOP && folds.rounds & already_unrolled == 0;
        let spared = if is_unrolled_whole || is_unrolled_anew {
            rounds
        } else {
            0.0
        };
        let entries = frequency.blocks[flow.cfg.loops[index].header] / rounds;
        savings.push(Saving {
            sources: folds.rounds,
            amount: entries * (LOOP_START_COST + ROUND_COST * spared),
            from: Use::LoopBound,
        });
    }
    savings.extend(long_loops.iter().map(|long| Saving {
        sources: long.stride,
        amount: long.rounds * ROUND_COST * (1.0 - 1.0 / long.rounds_at_once as f64),
        from: Use::Address,
    }));
    Estimate {
        cost: total,
        savings,
    }
}

fn cost(instruction: &Instruction) -> f64 {
    let is_intrinsic = |name: &str| name.starts_with(INTRINSIC_PREFIX);
    match instruction.opcode() {
        "phi" | "alloca" | "bitcast" | "addrspacecast" | "freeze" | "trunc" | "zext" | "sext" => {
            0.0
        }
        "load" | "store" | "atomicrmw" | "cmpxchg" => MEMORY_COST,
        "sdiv" | "udiv" | "srem" | "urem" => match instruction.right_operand() {
            Some(divisor) if divisor.as_int().is_some() => MEMORY_COST,
            Some(divisor) if divisor.ty == Type::Int(64) => WIDE_DIVISION_COST,
            _ => DIVISION_COST,
        },
        "fdiv" | "frem" => FLOAT_DIVISION_COST,
        _ if instruction
            .called_name()
            .is_some_and(|name| !is_intrinsic(name)) =>
        {
            CALL_COST
        }
        _ => 1.0,
    }
}

/// For one run of an instruction.
fn saving(flow: &Flow, instruction: &Instruction) -> Option<(Sources, f64, Use)> {
    let folds = |operand: &str| flow.origin(operand).folds_with();
    let opcode = instruction.opcode();
    let division = match opcode {
        "sdiv" | "udiv" | "srem" | "urem" => Some(SAVED_OF_DIVISION),
        "fdiv" | "frem" => Some(SAVED_OF_FLOAT_DIVISION),
        _ => None,
    };
    if let Some(name) = instruction.result.as_deref() {
        // A read is an operand that costs nothing, and the test has one of its own.
        if flow.reads.contains_key(name) {
            return None;
        }
        if let Some(sources) = folds(name) {
            let from = division.map_or(Use::Arithmetic, |_| Use::Division);
            return Some((sources, cost(instruction), from));
        }
    }
    if let Some(saved) = division {
        let sources = folds(&instruction.right_operand()?.text)?;
        return Some((sources, saved * cost(instruction), Use::Division));
    }
    let inputs = instruction.inputs();
    match (&instruction.operation, opcode) {
        (Operation::Branch { .. } | Operation::Switch(_), _) => {
            Some((folds(inputs.first()?)?, BRANCH_COST, Use::Branch))
        }
        (Operation::Select(_), _) => Some((folds(inputs.first()?)?, 1.0, Use::Branch)),
        (_, "add" | "sub" | "mul" | "getelementptr") => {
            let sources = inputs.into_iter().find_map(folds)?;
            Some((sources, SAVED_OF_INDEXING, Use::Address))
        }
        _ => None,
    }
}
