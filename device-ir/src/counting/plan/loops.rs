//! Chooses which tallies of a loop get a [`Local`] count.

use super::hoisting::hoist;
use super::storage::{Local, Scope, Width};
use super::tally::{BranchSide, Tally};
use crate::counting::analysis::lanes::{Counts, SteadyBlocks, stay_together};
use crate::counting::analysis::{Analysis, trip_count, waiting};
use crate::counting::library::MOST_SUMMED_HALVES;

/// For the local counts of one loop that are not steady.
const MOST_REGISTERS: usize = 8;
/// These mostly take no register in the end, since the optimiser works them out.
const MOST_STEADY_TALLIES: usize = 8;
/// In each iteration, for histories to pay: moving them on costs about as much as one vote.
const FEWEST_SPARED_VOTES: usize = 2;

/// Steady tallies are local, which spares their votes. The others are if they are few, and so spare
/// the loop its check for overflow. In a `nest` that `is_small`, all are local, and go on counting until
/// that is left.
pub(super) fn scope(
    analysis: &Analysis,
    index: usize,
    nest: usize,
    is_small: bool,
    tallies: Vec<Tally>,
    totals_only: bool,
) -> Scope {
    let Analysis { body, cfg, .. } = analysis;
    let span = if is_small { nest } else { index };
    let ends = cfg.preheader(span).zip(cfg.after_loop(span));
    let mut locals = locals(analysis, index, span, tallies, totals_only);

    let registers = |local: &Local| match (local.counts, local.width, totals_only) {
        (Some(_), ..) => 0,
        (None, Width::Narrow, true) => 1,
        (None, Width::Narrow, false) if local.tally.ticks.len() == 1 => 2,
        (None, _, true) => 2 * local.tally.ticks.len(),
        (None, _, false) => MOST_REGISTERS + 1,
    };
    let all_fit = is_small || locals.iter().map(registers).sum::<usize>() <= MOST_REGISTERS;
    // An inner loop is often short. If it is checked anyway, a vote in each iteration is cheaper than a
    // reduction after each run, and with no votes there is nothing to gain.
    let is_outermost = cfg.loops[index].parent.is_none();
    let pays = |counts| is_outermost || !totals_only && counts != Counts::Unequal;
    // A loop with histories is not unrolled. That costs little if it is an inner loop, which is often
    // short, or if it has a barrier and would be checked anyway.
    let has_barrier = |&block: &usize| waiting::may_synchronise_in(body, block);
    let has_history = !totals_only
        && (!is_outermost || !all_fit && cfg.loops[index].blocks.iter().any(has_barrier))
        && suits_history(analysis, index, nest, &locals);
    let is_direct = |local: &mut Local| match has_history {
        true => ends.is_none() || !is_outermost || local.counts.is_none(),
        false => ends.is_none() || !all_fit && !local.counts.is_some_and(pays),
    };
    let mut direct = Vec::from_iter(locals.extract_if(.., is_direct).map(|local| local.tally));
    direct
        .iter_mut()
        .for_each(|tally| hoist(analysis, tally, !totals_only && !has_history));
    let before_nest = cfg.preheader(nest).filter(|_| has_history);
    Scope {
        direct,
        start_of_history: before_nest.map(|block| body.function.terminator(block)),
        top: Some(body.function.start(cfg.loops[index].header)),
        locals,
        ends: ends
            .map(|(before, after)| [body.function.terminator(before), body.function.start(after)]),
    }
}

/// Whether the tallies of the loop `index` can keep histories, and would spare enough votes by that.
fn suits_history(analysis: &Analysis, index: usize, nest: usize, locals: &[Local]) -> bool {
    // A select's bit would not say whether the wave was whole.
    let has_one_bit =
        |local: &Local| matches!(&local.tally.ticks[..], [it] if it.condition.is_none());
    let votes = locals.iter().filter(|local| local.counts.is_none()).count();
    votes >= FEWEST_SPARED_VOTES
        && locals.len() <= MOST_SUMMED_HALVES
        && locals.iter().all(has_one_bit)
        && stay_together(analysis, index, nest)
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
