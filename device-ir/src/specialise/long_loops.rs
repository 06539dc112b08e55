//! Long loops such as `for (i = thread; i < n; i += 256)`, which a copy unrolls by a few rounds.
//!
//! To count their rounds takes some instructions, so LLVM does that only where a profile says that it
//! will be repaid. That is one of the few uses of a profile that a GPU gains from.

use super::flow::Flow;
use super::frequency::Frequency;
use super::loops::{self, Folds};
use super::reads::Sources;
use crate::ir::{Instruction, Nodes};
use std::collections::HashMap;

const LEAST_ROUNDS: f64 = 8.0;
const MOST_ROUNDS_AT_ONCE: usize = 8;
/// In instructions, once it is unrolled.
const MOST_SIZE: usize = 100;

/// A loop of the plain kernel.
pub(super) struct LongLoop {
    pub(super) index: usize,
    /// Its stride must be a constant, or counting its rounds takes a division.
    pub(super) stride: Sources,
    pub(super) rounds_at_once: usize,
    /// In one run of the kernel.
    pub(super) rounds: f64,
}

/// The two kernels' loops are matched by what ends them. Those that are alike in that must all be long.
pub(super) fn find(
    plain: &Flow,
    nodes: &Nodes,
    weighted: &Flow,
    frequency: &Frequency,
) -> Vec<LongLoop> {
    let mut alike = HashMap::<_, Vec<usize>>::new();
    for (index, stride) in strided(weighted) {
        let key = (loops::ended_by(weighted, index), stride);
        alike.entry(key).or_default().push(index);
    }
    let ended_by = |index| loops::ended_by(plain, index);
    let is_rolled = |&index: &usize| loops::stays_rolled(plain, index, nodes);
    let already_unrolled =
        Vec::from_iter((0..plain.cfg.loops.len()).filter(is_rolled).map(ended_by));
    let examine = |(index, stride)| {
        let twins = alike.get(&(ended_by(index), stride))?;
        let are_long = twins
            .iter()
            .all(|&twin| frequency.rounds[twin] >= LEAST_ROUNDS);
        let tops = twins
            .iter()
            .map(|&twin| frequency.blocks[weighted.cfg.loops[twin].header]);
        let fitting = (MOST_SIZE / loops::size(plain, index)).min(MOST_ROUNDS_AT_ONCE);
        let has_pragma = |latch: &&Instruction| nodes.loop_has(latch, "llvm.loop.unroll");
        let is_free = !already_unrolled.contains(&ended_by(index))
            && !loops::latches(plain, index).iter().any(has_pragma);
        (are_long && is_free && fitting > 1).then(|| LongLoop {
            index,
            stride,
            rounds_at_once: 1 << fitting.ilog2(),
            rounds: tops.sum::<f64>() / twins.len() as f64,
        })
    };
    strided(plain).into_iter().filter_map(examine).collect()
}

/// The loops of one block that only read, write and compute, and whose rounds differ between threads
/// but not with data. Each has the sources of its stride.
fn strided(flow: &Flow) -> Vec<(usize, Sources)> {
    let examine = |(index, Folds { rounds, stride }): (usize, Folds)| {
        let &[block] = &flow.cfg.loops[index].blocks[..] else {
            return None;
        };
        let waits = |at: &Instruction| {
            at.is_volatile_or_atomic() || at.call().is_some() && at.result.is_none()
        };
        let is_plain = !flow.kernel.blocks[block].instructions.iter().any(waits);
        (is_plain && rounds == 0 && loops::ended_by(flow, index) != 0).then_some((index, stride?))
    };
    loops::folds(flow)
        .into_iter()
        .enumerate()
        .filter_map(examine)
        .collect()
}
