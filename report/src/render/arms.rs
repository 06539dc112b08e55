//! Puts each arm of a branch on a line that agrees with it.
//!
//! Readers of lcov and Cobertura take a line with branches to have run just if one of its arms was
//! taken: genhtml stops where that is not so, and Jenkins goes by the arms alone. clang's mapping
//! differs. The false arm of a `case` that never ran is taken, and `} else if (x) {` runs for its
//! brace. Such arms move to another line, so that every total stays what it is.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Ratio;
use crate::model::coverage::FileCoverage;

#[derive(Clone, Copy)]
pub struct Arm {
    /// Tells the branches of a file apart.
    pub branch: usize,
    /// `None` if its condition was never tested.
    pub count: Option<u64>,
}

impl Arm {
    pub fn is_taken(&self) -> bool {
        self.count > Some(0)
    }
}

pub fn ratio(arms: &[Arm]) -> Ratio {
    Ratio::of(arms.iter().map(Arm::is_taken))
}

/// By line. Each of these lines has a count, and only one that ran has a taken arm. One that ran
/// has only missed arms if no line of the file suits those.
pub fn by_line(file: &FileCoverage) -> BTreeMap<u32, Vec<Arm>> {
    let lines_where = |holds: &dyn Fn(u64) -> bool| -> BTreeSet<u32> {
        let lines = file.lines.iter().filter(|(_, count)| holds(**count));
        lines.map(|(&line, _)| line).collect()
    };
    let ran = lines_where(&|count| count > 0);
    let mut suit_missed_arms = lines_where(&|count| count == 0);
    let mut arms = Vec::new();
    for (index, (site, branch)) in file.branches.iter().enumerate() {
        let was_tested = !ran.is_empty() && branch.verdicts().any(|is_taken| is_taken);
        for &count in branch.arms.iter().flatten() {
            let arm = Arm {
                branch: index,
                count: was_tested.then_some(count),
            };
            let mut line = site.span.start.0;
            if arm.is_taken() {
                line = nearest(&ran, line).unwrap_or(line);
                suit_missed_arms.insert(line);
            }
            arms.push((line, arm));
        }
    }
    let mut placed: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (line, arm) in arms {
        if let Some(line) = nearest(&suit_missed_arms, line).or_else(|| nearest(&ran, line)) {
            placed.entry(line).or_default().push(arm);
        }
    }
    placed
}

/// Of two that are as near, the later, where a branch's body is.
fn nearest(lines: &BTreeSet<u32>, line: u32) -> Option<u32> {
    let neighbours = [lines.range(line..).next(), lines.range(..line).next_back()];
    (neighbours.into_iter().flatten().copied()).min_by_key(|other| other.abs_diff(line))
}
