//! Where the counting code asks which lanes are active, to learn whether the wave is whole.

use crate::counting::analysis::Analysis;
use crate::ir::{Operation, Place, Value};

/// The most instructions in a block that the back end is expected to predicate.
const SHORT_BLOCK: usize = 16;

/// One side of a conditional branch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct BranchSide {
    pub(crate) condition: Value,
    /// The value of the condition in the lanes that go this way.
    pub(crate) taken_if: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Vote {
    pub(crate) at: Place,
    /// Without this, the vote is among the lanes that reach `at`. With it, `at` is a branch, and the
    /// vote is among those that are about to take this side.
    pub(crate) hoisted_from: Option<BranchSide>,
}

impl Vote {
    pub(super) fn at(at: Place) -> Self {
        let hoisted_from = None;
        Self { at, hoisted_from }
    }

    /// A vote for `block` ahead of the branch that leads to it, if the block is short. With no vote
    /// inside, the back end can still turn it into predicated instructions.
    pub(super) fn hoisted(analysis: &Analysis, block: usize) -> Option<Self> {
        let Analysis { body, cfg, .. } = analysis;
        let &[ahead] = &cfg.predecessors[block][..] else {
            return None;
        };
        let at = body.function.terminator(ahead);
        let Operation::Branch { condition, .. } = &body.function[at].operation else {
            return None;
        };
        let can_hoist = body.own_code(block).count() <= SHORT_BLOCK
            && cfg.graph.successors[block].len() == 1
            && cfg.innermost[block] == cfg.innermost[ahead]
            && analysis.noreturn_call[ahead].is_none();
        let hoisted_from = Some(BranchSide {
            condition: condition.clone().filter(|_| can_hoist)?,
            taken_if: cfg.graph.successors[ahead][0] == block,
        });
        Some(Self { at, hoisted_from })
    }
}
