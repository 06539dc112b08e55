//! How much a pool holds, without its binaries.

use std::collections::{BTreeMap, HashMap};

use super::pool::{Group, Pool, file_count};
use crate::model::{Ratio, Side};

pub struct SideSummary {
    pub side: Side,
    pub files: usize,
    /// How many of the functions ran. `None` under profile correlation, where profiles list none.
    pub functions: Option<Ratio>,
}

/// One summary for each side that has a profile, the host's first.
pub fn summarise(pool: &Pool) -> Vec<SideSummary> {
    let mut sides: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in &pool.groups {
        sides.entry(&group.side).or_default().push(group);
    }
    let summary = |(side, groups): (&Side, Vec<&Group>)| SideSummary {
        side: side.clone(),
        files: file_count(&groups),
        functions: (groups.iter().any(|group| !group.lacks_records))
            .then(|| functions_reached(&groups)),
    };
    sides.into_iter().map(summary).collect()
}

/// A function that several images hold counts once.
fn functions_reached(groups: &[&Group]) -> Ratio {
    let mut reached: HashMap<_, bool> = HashMap::new();
    for function in groups.iter().flat_map(|group| &group.functions) {
        *reached
            .entry((function.name_ref, function.hash))
            .or_default() |= function.counters.iter().any(|&count| count > 0);
    }
    Ratio::of(reached.into_values())
}
