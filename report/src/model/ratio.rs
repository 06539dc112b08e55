//! What is measured, and how much of it is covered.

use std::ops::Add;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Lines,
    Functions,
    Regions,
    Branches,
    Mcdc,
    /// Each instance of a kernel template counts.
    Kernels,
}

impl Metric {
    pub(crate) const ALL: [Self; 6] = [
        Self::Lines,
        Self::Functions,
        Self::Regions,
        Self::Branches,
        Self::Mcdc,
        Self::Kernels,
    ];

    pub(crate) fn title(self) -> &'static str {
        [
            "Lines",
            "Functions",
            "Regions",
            "Branches",
            "MC/DC",
            "Kernels",
        ][self as usize]
    }

    /// As in JSON and in `--fail-under-…`.
    pub fn key(self) -> &'static str {
        [
            "lines",
            "functions",
            "regions",
            "branches",
            "mcdc",
            "kernels",
        ][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ratio {
    pub covered: u64,
    pub total: u64,
}

pub(crate) enum Grade {
    Good,
    Fair,
    Poor,
}

impl Ratio {
    pub(crate) fn of(verdicts: impl IntoIterator<Item = bool>) -> Self {
        let one = |is_covered| Self {
            covered: u64::from(is_covered),
            total: 1,
        };
        verdicts
            .into_iter()
            .map(one)
            .fold(Self::default(), Add::add)
    }

    pub fn percent(self) -> Option<f64> {
        (self.total > 0).then(|| self.covered as f64 * 100.0 / self.total as f64)
    }

    /// Rounded down, so that 100.0% means all.
    pub fn percent_text(self) -> String {
        match (u128::from(self.covered) * 1000).checked_div(self.total.into()) {
            Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
            None => "-".to_owned(),
        }
    }

    pub(crate) fn grade(self) -> Option<Grade> {
        Some(match self.percent()? {
            80.0.. => Grade::Good,
            50.0.. => Grade::Fair,
            _ => Grade::Poor,
        })
    }
}

impl Add for Ratio {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            covered: self.covered + other.covered,
            total: self.total + other.total,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_full_coverage_reads_as_100() {
        let text = |covered, total| Ratio { covered, total }.percent_text();
        assert_eq!(
            [text(9999, 10000), text(7, 7), text(2, 3), text(0, 0)],
            ["99.9%", "100.0%", "66.6%", "-"]
        );
    }
}
