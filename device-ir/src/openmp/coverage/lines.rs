//! Holds each line's count in the mapping against the code, and maps anew the lines where it is wrong.
//!
//! Instructions tell where code starts and not where it ends. So a new region is one column wide, and a
//! line without code, such as an `else`, gets no count.

use super::evidence::{Evidence, Fork, Line};
use super::increments::Counters;
use super::terms::{self, Values};
use crate::ir::Function;
use gpu_pgo_contract::coverage_mapping::{Kind, Mapping, Position, Region, Term};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;

/// A column behind all the text of a line.
const END_OF_LINE: u32 = 1 << 20;

pub(super) fn mend(
    function: &Function,
    evidence: &Evidence,
    known_wrong: Option<u32>,
    counters: &mut Counters,
    mapping: &mut Mapping,
) {
    let mut totals: HashMap<usize, u64> = HashMap::new();
    for (block, counter) in counters.blocks() {
        let total = totals.entry(counter).or_default();
        *total = total.wrapping_add(evidence.counts[block].unwrap_or(0));
    }
    let values = Values::new(mapping, totals);
    let is_wrong = |(&number, line): (&u32, &Line)| {
        let mut targets = line.forks.iter().flat_map(|fork| fork.targets);
        let is_wrong = known_wrong == Some(number)
            || targets.any(|target| counters.unmapped.contains(&target))
            || !has_its_count(number, line, evidence, mapping, &values);
        (number, is_wrong)
    };
    let verdicts = Vec::from_iter(evidence.lines.iter().map(is_wrong));
    let Some(&body) = mapping.regions.first() else {
        return;
    };
    for stretch in wrong_stretches(&verdicts, &body) {
        clear(&stretch, &body, mapping);
        for (&number, line) in evidence.lines.range(stretch) {
            map_line(function, number, line, body.file, counters, mapping);
        }
    }
}

/// Whether the line's first code runs as often as the region that it lies in, or one that starts on the line.
fn has_its_count(
    number: u32,
    line: &Line,
    evidence: &Evidence,
    mapping: &Mapping,
    values: &Values,
) -> bool {
    let first = &line.spots[0];
    let counts = first.blocks.iter().filter_map(|&at| evidence.counts[at]);
    let count = counts.fold(0, u64::wrapping_add);
    let file = mapping.regions.first().map(|body| body.file);
    let code = mapping.regions.iter().filter_map(|at| match at.kind {
        Kind::Code(term) if Some(at.file) == file => Some((at, term)),
        _ => None,
    });
    let around =
        (code.clone()).filter(|(at, _)| (at.start..at.end).contains(&(number, first.column)));
    let innermost = around.max_by_key(|(at, _)| (at.start, Reverse(at.end)));
    let mut candidates = code.filter(|(at, _)| at.start.0 == number).chain(innermost);
    candidates.any(|(_, term)| values.of(term) == Some(count))
}

/// Each reaches from one right line to the next.
fn wrong_stretches(verdicts: &[(u32, bool)], body: &Region) -> Vec<RangeInclusive<u32>> {
    let (mut stretches, mut first, mut last_wrong) = (Vec::new(), body.start.0, None);
    for &(number, is_wrong) in verdicts {
        if is_wrong {
            last_wrong = Some(number);
        } else {
            stretches.extend(last_wrong.take().map(|_| first..=number - 1));
            first = number + 1;
        }
    }
    // The body's last line, if it has no code, is the function's closing brace.
    let before_brace = body.end.0.saturating_sub(1);
    stretches.extend(last_wrong.map(|last| first..=last.max(before_brace)));
    stretches
}

/// Leaves the lines without a count.
fn clear(lines: &RangeInclusive<u32>, body: &Region, mapping: &mut Mapping) {
    let end = (*lines.end(), END_OF_LINE);
    let (mut macros, mut has_lost_mcdc) = (HashSet::new(), false);
    let mut is_body = true;
    // The regions of a macro follow its use.
    mapping.regions.retain_mut(|region| {
        let starts_inside = region.file == body.file && lines.contains(&region.start.0);
        if std::mem::take(&mut is_body) || !(starts_inside || macros.contains(&region.file)) {
            return true;
        }
        match region.kind {
            Kind::Code(term) | Kind::Gap(term) if starts_inside && region.end > end => {
                (region.start, region.kind) = (end, Kind::Gap(term));
                return true;
            }
            Kind::Skipped => return starts_inside,
            Kind::Expansion(file) => _ = macros.insert(file),
            Kind::Decision(_) | Kind::Condition(..) => has_lost_mcdc = true,
            _ => {}
        }
        false
    });
    if has_lost_mcdc {
        drop_decisions(mapping);
    }
    let start = match *lines.start() {
        line if line == body.start.0 => (line, body.start.1.saturating_add(1)),
        line => {
            mapping.regions.push(no_count_before((line, 1), body.file));
            (line, 1)
        }
    };
    mapping.regions.push(Region {
        file: body.file,
        start,
        end,
        kind: Kind::Skipped,
    });
}

/// `llvm-cov` can do nothing with a part of a decision.
fn drop_decisions(mapping: &mut Mapping) {
    mapping.regions.retain_mut(|region| {
        if let Kind::Condition(arms, _) = region.kind {
            region.kind = Kind::Branch(arms);
        }
        !matches!(region.kind, Kind::Decision(_))
    });
}

fn map_line(
    function: &Function,
    number: u32,
    line: &Line,
    file: u32,
    counters: &mut Counters,
    mapping: &mut Mapping,
) {
    let region = |column: u32, width: u32, kind| Region {
        file,
        start: (number, column),
        end: (number, column.saturating_add(width)),
        kind,
    };
    for spot in &line.spots {
        let term = counters.counter_for(function, &spot.blocks);
        (mapping.regions).push(region(spot.column, 1, Kind::Code(term)));
    }
    // Two branches may have one place, and only their ends then tell them apart.
    for (fork, width) in line.forks.iter().zip(1..) {
        if let Some(arms) = arms(function, fork, counters, mapping) {
            (mapping.regions).push(region(fork.column, width, Kind::Branch(arms)));
        }
    }
}

/// An arm can be counted in its target if nothing else leads there. The other arm is the rest.
fn arms(
    function: &Function,
    fork: &Fork,
    counters: &mut Counters,
    mapping: &mut Mapping,
) -> Option<[Term; 2]> {
    let edges = function.successors().concat();
    let has_one_way_in = |&target: &usize| edges.iter().filter(|&&to| to == target).count() == 1;
    let counted = fork.targets.iter().position(has_one_way_in)?;
    let all = counters.counter_for(function, &[fork.block]);
    let taken = counters.counter_for(function, &[fork.targets[counted]]);
    let mut arms = [terms::difference(mapping, all, taken); 2];
    arms[counted] = taken;
    Some(arms)
}

/// A line counts at least as often as what goes on at the end of the line before it. This is a gap
/// that makes that nothing.
fn no_count_before(start: Position, file: u32) -> Region {
    Region {
        file,
        start: (start.0.saturating_sub(1), END_OF_LINE),
        end: start,
        kind: Kind::Gap(Term::Zero),
    }
}

/// Keeps the function's count from the first line of each outlined body in it, which may never run here.
pub(super) fn end_counts_before(bodies: &BTreeSet<Position>, mapping: &mut Mapping) {
    let Some(&own) = mapping.regions.first() else {
        return;
    };
    let later = bodies.iter().filter(|body| body.0 > own.start.0);
    (mapping.regions).extend(later.map(|&body| no_count_before(body, own.file)));
}
