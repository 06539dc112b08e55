//! Carries uniform counters over to source branches.
//!
//! A uniform counter counts only the executions in which the whole wave was active. It has the index
//! of its ordinary counter, so the mapping's terms apply to both.

use crate::binaries::mapping::{Evaluator, FunctionMapping, Term};
use crate::model::Span;
use crate::model::coverage::{Divergence, Lanes};
use crate::profiles::pool::add_counts;

/// One function's counters, summed over the profiles that have both kinds.
#[derive(Default)]
pub struct UniformCounts {
    all: Vec<u64>,
    uniform: Vec<u64>,
}

impl UniformCounts {
    pub fn add(&mut self, all: &[u64], uniform: &[u64]) {
        add_counts(&mut self.all, all);
        add_counts(&mut self.uniform, uniform);
    }
}

pub struct DivergenceReader<'a> {
    function: &'a FunctionMapping,
    all: Evaluator<'a>,
    uniform: Evaluator<'a>,
}

impl<'a> DivergenceReader<'a> {
    pub fn new(function: &'a FunctionMapping, counts: &'a UniformCounts) -> Self {
        Self {
            function,
            all: Evaluator::new(function, &counts.all),
            uniform: Evaluator::new(function, &counts.uniform),
        }
    }

    /// The lanes that a term counts, and those of them that its uniform count lacks.
    ///
    /// An arm without a counter is a difference, and a wave that split was subtracted from its lanes
    /// but not from its uniform count. Such an arm reads as fully uniform; the other arm shows the split.
    fn lanes(&mut self, term: Term) -> Option<Lanes> {
        let all = self.all.value(term)?;
        Some(Lanes {
            all,
            in_partial_waves: all.saturating_sub(self.uniform.value(term)?),
        })
    }

    /// The arm on which a branch splits waves in this instance. `counts` has none for an arm that
    /// is not in the source.
    ///
    /// A wave that was already partial runs both arms partially. So an arm counts only if a larger
    /// share of it ran in partial waves than of the other arm, or, without one, of the code around it.
    pub fn divergence(
        &mut self,
        file: u32,
        span: Span,
        terms: [Term; 2],
        counts: [Option<u64>; 2],
    ) -> Option<Divergence> {
        const MARGIN: f64 = 0.01;
        let arms = [self.lanes(terms[0])?, self.lanes(terms[1])?];
        [0, 1].into_iter().find_map(|arm| {
            let inherited = match counts[1 - arm] {
                Some(0) => return None,
                Some(_) => arms[1 - arm].partial_share(),
                None => self.partial_share_around(file, span)?,
            };
            let mut divergence = Divergence::default();
            divergence.arms[arm] = arms[arm];
            (arms[arm].partial_share() > inherited + MARGIN).then_some(divergence)
        })
    }

    fn partial_share_around(&mut self, file: u32, span: Span) -> Option<f64> {
        let mut largest = 0.0;
        for &(other_file, around, term) in &self.function.code {
            if other_file == file && around.start < span.start && span.end <= around.end {
                largest = self.lanes(term)?.partial_share().max(largest);
            }
        }
        Some(largest)
    }
}
