//! Arithmetic on a mapping's terms.

use gpu_pgo_contract::coverage_mapping::{Mapping, Term};
use std::collections::HashMap;

/// What a mapping's terms come to, for given values of its counters. Sums wrap.
pub(super) struct Values {
    counters: HashMap<usize, u64>,
    /// Of each expression's two operands.
    operands: Vec<Option<[u64; 2]>>,
}

impl Values {
    /// A counter that is not given is zero.
    pub(super) fn new(mapping: &Mapping, counters: HashMap<usize, u64>) -> Self {
        let operands = vec![None; mapping.expressions.len()];
        let mut values = Self { counters, operands };
        // An expression comes before its operands, mostly, so one round from the end settles nearly all.
        let mut has_progressed = true;
        while std::mem::take(&mut has_progressed) {
            for (index, &[left, right]) in mapping.expressions.iter().enumerate().rev() {
                if let (None, Some(left), Some(right)) =
                    (values.operands[index], values.of(left), values.of(right))
                {
                    values.operands[index] = Some([left, right]);
                    has_progressed = true;
                }
            }
        }
        values
    }

    /// `None` for a term that holds itself, or a missing expression.
    pub(super) fn of(&self, term: Term) -> Option<u64> {
        let operands = |index: usize| *self.operands.get(index)?;
        match term {
            Term::Zero => Some(0),
            Term::Counter(index) => Some(self.counters.get(&index).copied().unwrap_or(0)),
            Term::Sum(index) => operands(index).map(|[left, right]| left.wrapping_add(right)),
            Term::Difference(index) => {
                operands(index).map(|[left, right]| left.wrapping_sub(right))
            }
        }
    }
}

pub(super) fn difference(mapping: &mut Mapping, left: Term, right: Term) -> Term {
    mapping.expressions.push([left, right]);
    Term::Difference(mapping.expressions.len() - 1)
}
