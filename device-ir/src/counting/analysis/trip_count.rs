//! Bounds how often a loop goes round, so that a count of 32 bits will do.

use super::cfg::Loop;
use crate::counting::sites::Body;
use crate::ir::{Operation, Type, Value};

/// Whether the loop's trip count, times `ticks`, is surely below 2^32.
///
/// It is if the loop has an induction variable of 32 bits that cannot wrap (`add nsw`), and whose
/// stride is at least `ticks`. One that may start far from zero has twice the range, and so needs
/// twice the stride.
pub(crate) fn fits_32_bits(body: &Body, this: &Loop, ticks: usize) -> bool {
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
