//! Finds the ticks of a loop that need no vote, because each lane's count tells how often the wave
//! was whole.
//!
//! That is so if some lane ticks only when all do: the wave was then whole as often as the lane with
//! the least count ticked. Such ticks are *steady*. Those of every iteration are, since lanes only ever
//! leave a loop. So are those behind a uniform branch, or a condition that the loop never changes.

use super::{Analysis, waiting};
use crate::ir::{Instruction, Operation, Place, Value};
use gpu_pgo_contract::vendor::Vendor;
use std::collections::HashMap;

/// How the lanes' counts of some steady ticks differ, when the loop is left.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Counts {
    /// Every lane that gets there had every tick.
    Equal,
    /// Each lane had every tick, or none.
    EqualOrZero,
    Unequal,
}

/// Which of the lanes that are still in the loop run a block, whenever any does. By default, all.
#[derive(Clone, Default, PartialEq)]
struct Lanes<'a> {
    /// Only those where these conditions, which the loop never changes, took these edges.
    fixed: Vec<(&'a str, usize)>,
    /// And only those whose own value is on one side of a common bound, as in `lane < half`.
    is_bounded: bool,
}

/// The steady blocks of one loop, without those of its inner loops.
pub(crate) struct SteadyBlocks<'a> {
    lanes: HashMap<usize, Lanes<'a>>,
    /// Whether all lanes leave the loop in the same iteration.
    leave_together: bool,
    /// Whether only lanes that ran the loop get to the block after it.
    is_entered_by_all: bool,
}

impl<'a> SteadyBlocks<'a> {
    pub(crate) fn of(analysis: &Analysis<'a>, index: usize) -> Self {
        let cfg = &analysis.cfg;
        let (mut lanes, mut leave_together) = (HashMap::<_, Lanes>::new(), true);
        for &block in &cfg.loops[index].blocks {
            let found = match cfg.predecessors[block][..] {
                _ if cfg.innermost[block] != Some(index) => None,
                _ if cfg.runs_every_iteration(block, index) => Some(Lanes::default()),
                [from] if cfg.first_equivalent[block] == block => (lanes.get(&from))
                    .and_then(|lanes| lanes.after_edge(analysis, index, from, block)),
                _ => lanes.get(&cfg.first_equivalent[block]).cloned(),
            };
            if (cfg.graph.successors[block].iter()).any(|&next| !cfg.contains(index, next)) {
                leave_together &= found == Some(Lanes::default())
                    && !analysis
                        .divergence
                        .may_diverge(analysis.condition(block), block);
            }
            lanes.extend(found.map(|found| (block, found)));
        }
        // Counts can only be compared where the lanes meet again.
        if !leave_together
            && analysis.vendor == Vendor::Nvidia
            && waiting::may_wait_in(analysis.body, &cfg.loops[index])
        {
            lanes.clear();
        }
        let ends = cfg.preheader(index).zip(cfg.after_loop(index));
        let are_equivalent =
            |(one, other): (usize, usize)| cfg.first_equivalent[one] == cfg.first_equivalent[other];
        Self {
            lanes,
            leave_together,
            is_entered_by_all: ends.is_some_and(are_equivalent),
        }
    }

    /// Of one count that goes up at all these places. `None` if that is not steady.
    pub(crate) fn counts(&self, places: &[Place]) -> Option<Counts> {
        let lanes = self.lanes.get(&places.first()?.block)?;
        if places
            .iter()
            .any(|at| self.lanes.get(&at.block) != Some(lanes))
        {
            return None;
        }
        match (lanes.is_bounded, self.leave_together) {
            // The last lane to pass one bound need not be the last at another, or the first to leave.
            (true, _) => (self.leave_together && places.len() == 1).then_some(Counts::Unequal),
            (false, false) => Some(Counts::Unequal),
            _ if lanes.fixed.is_empty() && self.is_entered_by_all => Some(Counts::Equal),
            _ => Some(Counts::EqualOrZero),
        }
    }
}

/// Whether the lanes that enter the loop `nest` together are together in every iteration of the loop
/// `index`, which is it or lies in it.
pub(crate) fn stay_together(analysis: &Analysis, index: usize, nest: usize) -> bool {
    let (cfg, mut way_in) = (&analysis.cfg, analysis.cfg.loops[index].header);
    for around in cfg.loops_around(way_in) {
        let steady = SteadyBlocks::of(analysis, around);
        let is_run_by_all = steady.lanes.get(&way_in) == Some(&Lanes::default());
        match cfg.preheader(around) {
            Some(_) if steady.leave_together && is_run_by_all && around == nest => return true,
            Some(preheader) if steady.leave_together && is_run_by_all => way_in = preheader,
            _ => break,
        }
    }
    false
}

impl<'a> Lanes<'a> {
    /// Those of them that go from one block to another in the loop `index`, if they are steady.
    fn after_edge(
        &self,
        analysis: &Analysis<'a>,
        index: usize,
        from: usize,
        to: usize,
    ) -> Option<Self> {
        let Analysis {
            body,
            cfg,
            divergence,
            ..
        } = analysis;
        let is_uniform = |value: &str| !divergence.may_diverge(value, from);
        let is_fixed = |value: &str| analysis.is_fixed_in(index, value);
        let is_bound = |(predicate, [left, right]): (&str, [Value; 2])| {
            let (left, right) = (&*left.text, &*right.text);
            !matches!(predicate, "eq" | "ne")
                && (is_fixed(left) && is_uniform(right) || is_uniform(left) && is_fixed(right))
        };
        let (condition, mut lanes) = (analysis.condition(from), self.clone());
        let successors = &cfg.graph.successors[from];
        if is_uniform(condition)
            || (successors.iter()).all(|&next| next == to || !cfg.contains(index, next))
        {
            return Some(lanes);
        }
        if is_fixed(condition) {
            // The edges of two switches on one value have nothing in common.
            let is_branch = matches!(
                body.function.blocks[from].terminator().operation,
                Operation::Branch { .. }
            );
            let edge = if is_branch {
                usize::from(successors[0] == to)
            } else {
                2 + to
            };
            lanes.fixed.push((condition, edge));
        } else if !lanes.is_bounded
            && (analysis
                .definition(condition)
                .and_then(Instruction::comparison))
            .is_some_and(is_bound)
        {
            lanes.is_bounded = true;
        } else {
            return None;
        }
        Some(lanes)
    }
}
