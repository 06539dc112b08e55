//! Which launch values are worth making constants.

use super::reads::{GRID, Sources, members};
use super::savings::{Estimate, Saving};
use super::verdict::{Reason, Use};
use gpu_pgo_contract::launch_values::Launches;

/// Of the launches, so many must be sure to pass the test.
const LEAST_SHARE: f64 = 0.5;
/// What a value must save to repay its part of the test, and the launches that it may turn away.
const LEAST_SAVED_BY_VALUE: f64 = 3.0;
/// The same for the grid, which changes whenever the problem's size does.
const LEAST_SAVED_BY_GRID: f64 = 12.0;
/// What all must save together: in instructions, and as a part of the kernel.
const LEAST_SAVED: f64 = 8.0;
const LEAST_SAVED_PART: f64 = 0.02;

pub(super) struct Choice {
    pub(super) sources: Sources,
    /// At least this part of the launches had all their values.
    pub(super) share: f64,
    /// The part of the kernel's instructions that they are expected to save.
    pub(super) saved_part: f64,
}

/// The part of the launches that had a source's most frequent value.
pub(super) fn share_of(launches: &Launches, source: usize) -> f64 {
    let best = launches.values[source].first();
    (best.map_or(0, |seen| seen.launches) as f64 / launches.count.max(1) as f64).min(1.0)
}

pub(super) fn choose(estimate: &Estimate, launches: &Launches) -> Result<Choice, Reason> {
    let shares = Vec::from_iter((0..launches.values.len()).map(|it| share_of(launches, it)));
    let with_steady_values = choose_among(estimate, &shares);
    with_steady_values.ok_or_else(|| match choose_among(estimate, &vec![1.0; shares.len()]) {
        Some(_) => Reason::ValuesChange,
        None => Reason::SavesLittle,
    })
}

fn choose_among(estimate: &Estimate, shares: &[f64]) -> Option<Choice> {
    let steady = (0..shares.len()).filter(|&source| shares[source] >= LEAST_SHARE);
    let mut sources: Sources = steady.map(|source| 1 << source).sum();
    loop {
        let mut saved_by = vec![0.0; shares.len()];
        let mut saved = 0.0;
        for saving in within(estimate, sources) {
            saved += saving.amount;
            members(saving.sources).for_each(|source| saved_by[source] += saving.amount);
        }
        let least = |source: usize| match 1 << source {
            GRID => LEAST_SAVED_BY_GRID,
            _ => LEAST_SAVED_BY_VALUE,
        };
        // A value that turns launches away must save more than they lose.
        let surplus =
            |source: &usize| saved_by[*source] - least(*source) - (1.0 - shares[*source]) * saved;
        let by_surplus = |left: &usize, right: &usize| surplus(left).total_cmp(&surplus(right));
        let weakest = members(sources).min_by(by_surplus);
        // Each launch that lacks one value may be another than those that lack the next.
        let share = 1.0 - members(sources).map(|it| 1.0 - shares[it]).sum::<f64>();
        if let Some(weakest) = weakest.filter(|weakest| surplus(weakest) < 0.0) {
            sources &= !(1 << weakest);
        } else if share < LEAST_SHARE {
            let wavering = members(sources).filter(|&source| shares[source] < 1.0);
            sources &= !(1 << wavering.min_by(by_surplus)?);
        } else {
            let saved_part = saved / estimate.cost;
            return (saved >= LEAST_SAVED && saved_part >= LEAST_SAVED_PART).then_some(Choice {
                sources,
                share,
                saved_part,
            });
        }
    }
}

fn within(estimate: &Estimate, sources: Sources) -> impl Iterator<Item = &Saving> {
    (estimate.savings.iter()).filter(move |saving| saving.sources & !sources == 0)
}

/// What one of the chosen sources saves most on.
pub(super) fn main_use(estimate: &Estimate, chosen: Sources, source: usize) -> Use {
    let saved_on = |from: &Use| -> f64 {
        let its = within(estimate, chosen).filter(|saving| saving.sources >> source & 1 == 1);
        its.filter(|it| it.from == *from).map(|it| it.amount).sum()
    };
    let most =
        (Use::ALL.into_iter()).max_by(|left, right| saved_on(left).total_cmp(&saved_on(right)));
    most.unwrap_or(Use::Arithmetic)
}

#[cfg(test)]
mod tests {
    use super::*;
    use gpu_pgo_contract::launch_values::Seen;

    /// For a kernel of 200 instructions. Each source saves so much by itself, and had its best value
    /// in so many of 100 launches. The block and the grid save nothing.
    fn chosen(sources: &[(f64, u64)]) -> Result<(Sources, u64), Reason> {
        let savings = sources
            .iter()
            .zip(2..)
            .map(|(&(amount, _), number)| Saving {
                sources: 1 << number,
                amount,
                from: Use::Division,
            });
        let estimate = Estimate {
            cost: 200.0,
            savings: savings.collect(),
        };
        let counts = [100, 100].into_iter().chain(sources.iter().map(|it| it.1));
        let launches = Launches {
            count: 100,
            values: counts
                .map(|launches| vec![Seen { value: 1, launches }])
                .collect(),
        };
        let choice = choose(&estimate, &launches)?;
        Ok((choice.sources >> 2, (choice.share * 100.0).round() as u64))
    }

    #[test]
    fn a_value_must_be_steady_and_repay_its_test() {
        assert_eq!(chosen(&[(20.0, 100), (1.0, 100)]), Ok((0b01, 100)));
        assert_eq!(chosen(&[(20.0, 90), (20.0, 80)]), Ok((0b11, 70)));
        assert_eq!(chosen(&[(20.0, 30)]), Err(Reason::ValuesChange));
        assert_eq!(chosen(&[(4.0, 100)]), Err(Reason::SavesLittle));
    }

    #[test]
    fn a_value_that_turns_launches_away_must_make_up_for_them() {
        assert_eq!(chosen(&[(60.0, 100), (10.0, 60)]), Ok((0b01, 100)));
        assert_eq!(chosen(&[(60.0, 60), (50.0, 60)]), Ok((0b01, 60)));
    }
}
