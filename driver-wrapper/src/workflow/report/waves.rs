//! Carries uniform counters over to source branches.
//!
//! A uniform counter counts only the executions in which the whole wave was active. It has the index
//! of its ordinary counter, so the mapping's terms apply to both.

use super::model::{Lanes, WaveUse};
use crate::workflow::formats::mapping::{Evaluator, Function, Span, Term};
use crate::workflow::pool::add_counts;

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

pub struct Reader<'a> {
    function: &'a Function,
    all: Evaluator<'a>,
    uniform: Evaluator<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(function: &'a Function, counts: &'a UniformCounts) -> Self {
        Self {
            function,
            all: Evaluator::new(function, &counts.all),
            uniform: Evaluator::new(function, &counts.uniform),
        }
    }

    /// An arm without a counter is a difference, and a wave that split was subtracted from its lanes
    /// but not from its uniform count. Such an arm reads as fully uniform; the other arm shows the split.
    fn lanes(&mut self, term: Term) -> Option<Lanes> {
        let all = self.all.value(term)?;
        Some(Lanes {
            all,
            in_partial_waves: all.saturating_sub(self.uniform.value(term)?),
        })
    }

    pub fn branch(&mut self, file: u32, span: Span, arms: [Term; 2]) -> Option<WaveUse> {
        let mut wave_use = WaveUse {
            arms: [self.lanes(arms[0])?, self.lanes(arms[1])?],
            ..WaveUse::default()
        };
        if arms.iter().any(|arm| arm.is_zero()) {
            for &(_, _, term) in self.function.code.iter().filter(|(other_file, around, _)| {
                *other_file == file && around.start < span.start && span.end <= around.end
            }) {
                let lanes = self.lanes(term)?;
                if lanes.all > 0 && lanes.partial_share() >= wave_use.surroundings.partial_share() {
                    wave_use.surroundings = lanes;
                }
            }
        }
        Some(wave_use)
    }
}
