//! Chooses which tallies of a loop get a [`Local`] count.

use super::hoisting::hoist;
use super::storage::{Local, Scope, Width};
use super::tally::{BranchSide, Tally};
use crate::counting::analysis::lanes::{Counts, SteadyBlocks};
use crate::counting::analysis::{Analysis, trip_count};

/// For the local counts of one loop that are not steady.
const MOST_REGISTERS: usize = 8;
/// These mostly take no register in the end, since the optimiser works them out.
const MOST_STEADY_TALLIES: usize = 8;

/// Steady tallies are local, which spares their votes. The others are if they are few, and so spare
/// the loop its check for overflow. With a `nest`, all are local, and go on counting until that is left.
pub(super) fn scope(
    analysis: &Analysis,
    index: usize,
    nest: Option<usize>,
    tallies: Vec<Tally>,
    totals_only: bool,
) -> Scope {
    let Analysis { body, cfg, .. } = analysis;
    let span = nest.unwrap_or(index);
    let ends = cfg.preheader(span).zip(cfg.after_loop(span));
    let mut locals = locals(analysis, index, span, tallies, totals_only);

    let registers = |local: &Local| match (local.counts, local.width, totals_only) {
        (Some(_), ..) => 0,
        (None, Width::Narrow, true) => 1,
        (None, Width::Narrow, false) if local.tally.ticks.len() == 1 => 2,
        (None, _, true) => 2 * local.tally.ticks.len(),
        (None, _, false) => MOST_REGISTERS + 1,
    };
    let all_fit = nest.is_some() || locals.iter().map(registers).sum::<usize>() <= MOST_REGISTERS;
    // An inner loop is often short. If it is checked anyway, a vote in each iteration is cheaper than a
    // reduction after each run, and with no votes there is nothing to gain.
    let is_outermost = cfg.loops[index].parent.is_none();
    let pays = |counts| is_outermost || !totals_only && counts != Counts::Unequal;
    let is_direct =
        |local: &mut Local| ends.is_none() || !all_fit && !local.counts.is_some_and(pays);
    let mut direct = Vec::from_iter(locals.extract_if(.., is_direct).map(|local| local.tally));
    direct
        .iter_mut()
        .for_each(|tally| hoist(analysis, tally, !totals_only));
    Scope {
        direct,
        top: Some(body.function.start(cfg.loops[index].header)),
        locals,
        ends: ends
            .map(|(before, after)| [body.function.terminator(before), body.function.start(after)]),
    }
}

/// What each tally of the loop `index` would be as a count for the loop `span`, which is it or holds it.
fn locals(
    analysis: &Analysis,
    index: usize,
    span: usize,
    tallies: Vec<Tally>,
    totals_only: bool,
) -> Vec<Local> {
    let steady = SteadyBlocks::of(analysis, index);
    let counts = |tally: &Tally| {
        let counts = steady.counts(&Vec::from_iter(tally.ticks.iter().map(|tick| tick.origin)))?;
        // A select's count says nothing of which lanes were active.
        let has_select = tally.ticks.iter().any(|tick| tick.condition.is_some());
        (!has_select || counts == Counts::Equal).then_some(counts)
    };
    let mut counts = Vec::from_iter(tallies.iter().map(counts));
    let excess = counts
        .iter_mut()
        .filter(|counts| counts.is_some())
        .skip(MOST_STEADY_TALLIES);
    excess.for_each(|counts| *counts = None);
    let is_regular = counts.iter().all(Option::is_some);

    let local = |(mut tally, counts): (Tally, Option<Counts>)| {
        hoist(analysis, &mut tally, !totals_only && counts.is_none());
        let is_fixed = |side: &BranchSide| analysis.is_fixed_in(span, &side.condition.text);
        Local {
            width: match span == index
                && trip_count::fits_32_bits(analysis, index, tally.ticks.len())
            {
                true => Width::Narrow,
                false if is_regular => Width::Wide,
                false => Width::WideAndIrregular,
            },
            is_fixed: matches!(&tally.ticks[..], [tick] if tick.is_hoisted() && tick.way.iter().all(is_fixed)),
            counts,
            tally,
        }
    };
    tallies.into_iter().zip(counts).map(local).collect()
}
