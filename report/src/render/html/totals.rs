//! The numbers of one row or one set of cards.

use std::iter::Sum;

use crate::model::coverage::FileCoverage;
use crate::model::{Metric, Ratio};

#[derive(Clone, Copy, Default)]
pub struct Totals {
    ratios: [Ratio; Metric::ALL.len()],
    /// The functions whose branches are in no ratio.
    pub without_branch_data: usize,
}

impl Totals {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileCoverage>) -> Self {
        let of_file = |file: &FileCoverage| Self {
            ratios: Metric::ALL.map(|metric| file.ratio(metric)),
            without_branch_data: file.functions_without_branch_data(),
        };
        files.into_iter().map(of_file).sum()
    }

    pub fn ratio(&self, metric: Metric) -> Ratio {
        self.ratios[metric as usize]
    }
}

impl Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            ratios: Metric::ALL.map(|metric| sum.ratio(metric) + part.ratio(metric)),
            without_branch_data: sum.without_branch_data + part.without_branch_data,
        })
    }
}
