//! What planning needs to know of a function: its control flow, and where a thread may be gone.

pub(super) mod cfg;
pub(super) mod divergence;
pub(super) mod graph;
pub(super) mod lanes;
pub(super) mod noreturn;
pub(super) mod trip_count;
pub(super) mod waiting;

use super::sites::Body;
use crate::ir::{Instruction, Operation, Place};
use cfg::Cfg;
use divergence::Divergence;
use gpu_pgo_contract::vendor::Vendor;
use graph::Graph;
use noreturn::{MayEnd, NoReturnCalls, is_unconditional_exit};

/// Registers are flushed ahead of at most so many calls that may not return, since each flush is code.
const MOST_FLUSHES_AT_CALLS: usize = 4;

pub(super) struct Analysis<'a> {
    pub(super) body: &'a Body<'a>,
    pub(super) vendor: Vendor,
    pub(super) cfg: Cfg,
    divergence: Divergence<'a>,
    /// Each block's first call that may not return.
    pub(super) noreturn_call: Vec<Option<Place>>,
}

impl<'a> Analysis<'a> {
    /// `None` if the function must not keep counts in registers: it is `optnone`, its graph is
    /// irreducible or has edges that cannot be split, or one lane may end the whole wave.
    pub(super) fn of(body: &'a Body, calls: &NoReturnCalls, vendor: Vendor) -> Option<Self> {
        let Body {
            module, function, ..
        } = *body;
        if module.attributes(function).has("optnone") || !function.can_split_edges() {
            return None;
        }
        let mut noreturn_call = vec![None; function.blocks.len()];
        for at in function.places() {
            match calls.may_end(module, &function[at]) {
                MayEnd::Nothing => {}
                MayEnd::Thread => _ = noreturn_call[at.block].get_or_insert(at),
                MayEnd::Wave => return None,
            }
        }
        let is_return = |at: Place| matches!(function[at].operation, Operation::Return);
        // On NVIDIA, a block that only returns is no place to flush if threads synchronise on their way
        // there: those that come early would wait for others, which wait for them at a barrier. So each
        // block that leads to it is an exit of its own.
        let plain = Cfg::with_loops_only(function.successors())?;
        let is_avoided = |block: usize| {
            let ways = &plain.graph.successors[plain.dominator[block]];
            vendor == Vendor::Nvidia
                && is_return(function.start(block))
                && (plain.reachable(ways, None).into_iter())
                    .any(|between| waiting::may_synchronise_in(body, between))
        };
        let is_avoided = Vec::from_iter((0..function.blocks.len()).map(is_avoided));
        let mut graph = Graph {
            successors: Vec::new(),
            is_exit: Vec::new(),
        };
        for (block, mut next) in function.successors().into_iter().enumerate() {
            let mut returns = is_return(function.terminator(block));
            if matches!(next[..], [only] if is_avoided[only])
                || noreturn_call[block].is_some_and(|at| is_unconditional_exit(&function[at]))
            {
                next.clear();
                returns = true;
            }
            graph.successors.push(next);
            (graph.is_exit).push(returns || noreturn_call[block].is_some());
        }
        Some(Self {
            body,
            vendor,
            cfg: Cfg::new(graph)?,
            divergence: Divergence::of(function),
            noreturn_call,
        })
    }

    /// What makes a value, unless it is a constant or an argument.
    fn definition(&self, value: &str) -> Option<&'a Instruction> {
        Some(&self.body.function[self.divergence.definition(value)?])
    }

    /// Whether the loop `index` never changes the value.
    pub(super) fn is_fixed_in(&self, index: usize, value: &str) -> bool {
        let definition = self.divergence.definition(value);
        definition.is_none_or(|at| !self.cfg.contains(index, at.block))
    }

    /// What the end of the block chooses by. Without a choice it is empty, and so counts as a constant.
    fn condition(&self, block: usize) -> &'a str {
        let last = self.body.function.blocks[block].terminator();
        match &last.operation {
            Operation::Branch { condition, .. } => {
                condition.as_ref().map_or("", |value| &value.text)
            }
            _ => last.locals().next().unwrap_or_default(),
        }
    }

    /// The last place in a block that every thread which enters it reaches.
    pub(super) fn end(&self, block: usize) -> Place {
        self.noreturn_call[block].unwrap_or_else(|| self.body.function.terminator(block))
    }

    /// The nearest block outside all loops that post-dominates all the `blocks`.
    pub(super) fn meeting(&self, blocks: impl IntoIterator<Item = usize>) -> Option<usize> {
        let cfg = &self.cfg;
        let outside_loops = |block: usize| match cfg.loops_around(block).last() {
            Some(outermost) => cfg.after_loop(outermost),
            None => Some(block),
        };
        let common_post_dominator = |mut left: Option<usize>, mut right: Option<usize>| {
            while left? != right? {
                match cfg.rpo_index[left?] < cfg.rpo_index[right?] {
                    true => left = cfg.post_dominator[left?],
                    false => right = cfg.post_dominator[right?],
                }
            }
            left
        };
        let starts = blocks.into_iter().map(outside_loops);
        starts.reduce(common_post_dominator)?
    }

    /// Where to flush registers that `blocks` change: places outside all loops, one of which a
    /// thread passes between running any of them and leaving the function.
    ///
    /// That is the end of their meeting. If they have none, it is each exit that they reach. `None`
    /// if those are too many, or one lies in a loop.
    pub(super) fn flush_places(&self, blocks: &[usize]) -> Option<Vec<Place>> {
        let cfg = &self.cfg;
        if let Some(meeting) = self.meeting(blocks.iter().copied()) {
            return Some(vec![self.end(meeting)]);
        }
        let mut exits = cfg.reachable(blocks, None);
        exits.retain(|&block| cfg.graph.is_exit[block]);
        let calls = exits.iter().filter_map(|&exit| self.noreturn_call[exit]);
        let is_cheap = exits.iter().all(|&exit| cfg.innermost[exit].is_none())
            && calls.count() <= MOST_FLUSHES_AT_CALLS;
        is_cheap.then(|| exits.iter().map(|&exit| self.end(exit)).collect())
    }
}
