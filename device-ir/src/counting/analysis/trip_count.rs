//! Bounds how often a loop goes round, so that a count of 32 bits will do.

use super::Analysis;
use super::cfg::Loop;
use crate::counting::sites::Body;
use crate::ir::{Operation, Type, Value};

/// Whether the trip count of the loop `index`, times `ticks`, is surely below 2^32 if the loop ends.
pub(crate) fn fits_32_bits(analysis: &Analysis, index: usize, ticks: usize) -> bool {
    has_bounded_variable(analysis.body, &analysis.cfg.loops[index], ticks)
        || is_bounded_by_exit(analysis, index, ticks).unwrap_or(false)
}

/// For a loop whose only exit compares a variable of 32 bits with a fixed limit, where each value of the
/// variable follows from the last alone. If one ever came again, the loop would not end.
fn is_bounded_by_exit(analysis: &Analysis, index: usize, ticks: usize) -> Option<bool> {
    let Analysis { body, cfg, .. } = analysis;
    let (this, successors) = (&cfg.loops[index], &cfg.graph.successors);
    let leaves = |&&block: &&usize| {
        successors[block]
            .iter()
            .any(|&next| !cfg.contains(index, next))
    };
    let exiting = Vec::from_iter(this.blocks.iter().filter(leaves));
    let [&exiting] = exiting[..] else {
        return None;
    };
    let (predicate, [tested, limit]) = analysis
        .definition(analysis.condition(exiting))?
        .comparison()?;
    if !cfg.runs_every_iteration(exiting, index)
        || !analysis.is_fixed_in(index, &limit.text)
        || tested.ty != Type::Int(32)
    {
        return None;
    }
    let preheader = cfg.preheader(index)?;
    body.own_code(this.header).find_map(|variable| {
        let [one, other] = &variable.phi()?.incoming[..] else {
            return None;
        };
        let is_start = one.1 == body.function.blocks[preheader].label;
        let ((start, _), (next, _)) = if is_start { (one, other) } else { (other, one) };
        let (name, update) = (
            variable.result.as_deref()?,
            analysis.definition(&next.text)?,
        );
        let inputs = update.inputs();
        if !(tested == *next || *tested.text == *name)
            || !(inputs.iter()).all(|&input| input == name || analysis.is_fixed_in(index, input))
        {
            return None;
        }
        // Below 2^32 needs some value that no iteration starts with: one that ends the loop, if that was
        // also tested on the way in, or one that only wrapping could give.
        let is_tested_first = || {
            let guard = cfg.dominator[preheader];
            let compared = analysis
                .definition(analysis.condition(guard))?
                .comparison()?;
            let (enters, stays) = (
                successors[guard][0] == preheader,
                cfg.contains(index, successors[exiting][0]),
            );
            let is_same = compared == (predicate, [start.clone(), limit.clone()]);
            Some(is_same && enters == stays && cfg.predecessors[preheader] == [guard])
        };
        let cannot_wrap = update.mentions("nsw") || update.mentions("nuw");
        Some(match update.opcode() {
            // A shift has hardly more than 32 results, however often it is repeated.
            "shl" | "lshr" | "ashr" => true,
            "add" => {
                ticks == 1 && tested == *next && (cannot_wrap || is_tested_first() == Some(true))
            }
            _ => false,
        })
    })
}

/// Whether the loop has an induction variable of 32 bits that cannot wrap (`add nsw`), and whose
/// stride is at least `ticks`. One that may start far from zero has twice the range, and so needs
/// twice the stride.
fn has_bounded_variable(body: &Body, this: &Loop, ticks: usize) -> bool {
    body.own_code(this.header).any(|variable| {
        let Some(phi) = variable.phi().filter(|phi| phi.ty == Type::Int(32)) else {
            return false;
        };
        let is_bounded = |start: &Value, next: &Value| {
            let is_small = start.as_int().is_some_and(|start| start < 1 << 30);
            let least_stride = if is_small { ticks } else { 2 * ticks };
            let is_long = |stride| (stride as i32).unsigned_abs() as usize >= least_stride;
            matches!(body.definition(next), Some(Operation::SignedAdd(old, stride))
                if variable.result.as_ref() == Some(&old.text) && stride.as_int().is_some_and(is_long))
        };
        // The one edge into the loop brings the start, and all others must bring the same value.
        phi.incoming.iter().any(|(start, entering)| {
            let mut back = phi.incoming.iter().filter(|(_, from)| from != entering);
            back.next().is_some_and(|(next, _)| {
                is_bounded(start, next) && back.all(|(other, _)| other == next)
            })
        })
    })
}
