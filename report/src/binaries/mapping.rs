//! The function records of a coverage mapping (`__llvm_covfun`).
//!
//! `llvm-cov` does the mapping. These records supply what its export leaves out: function hashes,
//! branch arms that cannot be taken, and the counters behind each arm.

use std::collections::HashMap;

pub use gpu_pgo_contract::coverage_mapping::Term;
use gpu_pgo_contract::coverage_mapping::{Kind, Mapping, Region};
use gpu_pgo_contract::mapping_sections::FunctionRecord;

use crate::model::Span;

/// One function's mapping, not yet decoded.
pub struct MappingRecord<'a> {
    pub(crate) name_ref: u64,
    hash: u64,
    encoded: &'a [u8],
}

/// The records of a section, up to the first that is cut off.
pub fn records(section: &[u8]) -> impl Iterator<Item = MappingRecord<'_>> {
    FunctionRecord::all(section).map(|record| MappingRecord {
        name_ref: record.name_ref,
        hash: record.hash,
        encoded: record.mapping,
    })
}

/// The regions of one function, and the terms that count them.
#[derive(Default)]
pub struct FunctionMapping {
    expressions: Vec<[Term; 2]>,
    /// Each with the index of its file or macro expansion.
    pub(crate) code: Vec<(u32, Span, Term)>,
    /// The terms count how often the condition was true, and false.
    pub branches: Vec<(u32, Span, [Term; 2])>,
}

impl MappingRecord<'_> {
    /// A unit that sees a function and does not emit it records one region that never runs.
    pub(crate) fn is_placeholder(&self) -> bool {
        self.hash == 0
            && self
                .decode()
                .is_some_and(|function| matches!(function.code[..], [(_, _, Term::Zero)]))
    }

    /// `None` if the record is damaged, or has a kind of region that is not known.
    pub fn decode(&self) -> Option<FunctionMapping> {
        let mapping = Mapping::decode(self.encoded)?;
        let mut function = FunctionMapping {
            expressions: mapping.expressions,
            ..FunctionMapping::default()
        };
        for Region {
            file,
            start,
            end,
            kind,
        } in mapping.regions
        {
            let span = Span { start, end };
            match kind {
                Kind::Code(term) => function.code.push((file, span, term)),
                Kind::Branch(arms) | Kind::Condition(arms, _) => {
                    function.branches.push((file, span, arms))
                }
                _ => {}
            }
        }
        Some(function)
    }
}

impl FunctionMapping {
    /// No counter of a sound mapping has an index as high.
    pub(crate) fn most_counters(&self) -> usize {
        1 + self.code.len() + 2 * (self.branches.len() + self.expressions.len())
    }

    /// A counter that adds to the term.
    pub(crate) fn first_counter(&self, term: Term) -> Option<usize> {
        let left = |term: &Term| match *term {
            Term::Difference(index) | Term::Sum(index) => Some(self.expressions.get(index)?[0]),
            _ => None,
        };
        let terms = std::iter::successors(Some(term), left);
        match terms.take(self.expressions.len() + 1).last()? {
            Term::Counter(index) => Some(index),
            _ => None,
        }
    }
}

/// The values of one function's terms over one array of counters.
pub struct Evaluator<'a> {
    function: &'a FunctionMapping,
    counters: &'a [u64],
    known: HashMap<Term, i128>,
}

impl<'a> Evaluator<'a> {
    pub fn new(function: &'a FunctionMapping, counters: &'a [u64]) -> Self {
        Self {
            function,
            counters,
            known: HashMap::new(),
        }
    }

    /// The term's count, or 0 if that is negative. `None` means that the term does not fit the counters.
    pub fn value(&mut self, term: Term) -> Option<u64> {
        // Expressions nest as deep as a function is long, which would overflow the call stack.
        let mut pending = vec![term];
        while let Some(&next) = pending.last() {
            let is_cyclic = pending.len() > self.function.expressions.len() + 1;
            if is_cyclic {
                return None;
            }
            let value = match next {
                Term::Zero => 0,
                Term::Counter(index) => i128::from(*self.counters.get(index)?),
                Term::Difference(index) | Term::Sum(index) => {
                    let operands = self.function.expressions.get(index)?;
                    if let Some(unknown) =
                        operands.iter().find(|term| !self.known.contains_key(term))
                    {
                        pending.push(*unknown);
                        continue;
                    }
                    let [left, right] = operands.map(|term| self.known[&term]);
                    match next {
                        Term::Difference(_) => left.checked_sub(right)?,
                        _ => left.checked_add(right)?,
                    }
                }
            };
            self.known.insert(next, value);
            pending.pop();
        }
        u64::try_from(self.known[&term].max(0)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(encoded: &[u8]) -> Option<FunctionMapping> {
        MappingRecord {
            name_ref: 1,
            hash: 1,
            encoded,
        }
        .decode()
    }

    /// One file; expression 0 is (counter 0, counter 1); a body, and a branch on line 4.
    const IF: &[u8] = &[1, 1, 1, 1, 5, 2, 1, 3, 10, 5, 2, 32, 5, 2, 1, 7, 0, 12];

    #[test]
    fn a_false_arm_is_the_difference_of_two_counters() {
        let function = function(IF).unwrap();
        let (_, span, arms) = function.branches[0];
        assert_eq!((span.start, span.end), ((4, 7), (4, 12)));
        let mut evaluator = Evaluator::new(&function, &[100, 30]);
        assert_eq!(arms.map(|arm| evaluator.value(arm)), [Some(30), Some(70)]);
        assert_eq!(Evaluator::new(&function, &[100]).value(arms[1]), None);
    }

    #[test]
    fn a_cut_record_is_refused() {
        assert!((0..IF.len()).all(|size| function(&IF[..size]).is_none()));
    }

    #[test]
    fn an_expression_that_holds_itself_has_no_value() {
        let function = function(&[1, 1, 1, 3, 3, 0]).unwrap();
        assert_eq!(Evaluator::new(&function, &[]).value(Term::Sum(0)), None);
    }
}
