//! What planning needs to know of a function: its control flow, and where a thread may be gone.

pub(super) mod cfg;
pub(super) mod graph;
pub(super) mod noreturn;
pub(super) mod trip_count;
pub(super) mod waiting;

use super::sites::Body;
use crate::ir::{Operation, Place};
use cfg::Cfg;
use graph::Graph;
use noreturn::{MayEnd, NoReturnCalls, is_unconditional_exit};

/// Registers are flushed ahead of at most so many calls that may not return, since each flush is code.
const MOST_FLUSHES_AT_CALLS: usize = 4;

pub(super) struct Analysis<'a> {
    pub(super) body: &'a Body<'a>,
    pub(super) cfg: Cfg,
    /// Each block's first call that may not return.
    pub(super) noreturn_call: Vec<Option<Place>>,
}

impl<'a> Analysis<'a> {
    /// `None` if the function must not keep counts in registers: it is `optnone`, its graph is
    /// irreducible or has edges that cannot be split, or one lane may end the whole wave.
    pub(super) fn of(body: &'a Body, calls: &NoReturnCalls) -> Option<Self> {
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
        // Where threads synchronise, a block that only returns is no place to flush: those that come
        // early would wait there for others, which wait for them at a barrier. So each block that
        // leads to it is an exit of its own.
        let synchronises = (function.instructions()).any(|at| waiting::may_synchronise(module, at));
        let is_return = |at: Place| matches!(function[at].operation, Operation::Return);
        let is_avoided = |block| synchronises && is_return(function.start(block));
        let mut graph = Graph {
            successors: Vec::new(),
            is_exit: Vec::new(),
        };
        for (block, mut next) in function.successors().into_iter().enumerate() {
            let mut returns = is_return(function.terminator(block));
            if matches!(next[..], [only] if is_avoided(only))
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
            cfg: Cfg::new(graph)?,
            noreturn_call,
        })
    }

    /// The last place in a block that every thread which enters it reaches.
    fn end(&self, block: usize) -> Place {
        self.noreturn_call[block].unwrap_or_else(|| self.body.function.terminator(block))
    }

    /// Where to flush registers that `blocks` change: places outside all loops, one of which a
    /// thread passes between running any of them and leaving the function.
    ///
    /// That is the end of their nearest common post-dominator. If they have none, it is each exit
    /// that they reach. `None` if those are too many, or one lies in a loop.
    pub(super) fn flush_places(&self, blocks: &[usize]) -> Option<Vec<Place>> {
        let cfg = &self.cfg;
        let outside_loops = |&block: &usize| match cfg.loops_around(block).last() {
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
        let starts = blocks.iter().map(outside_loops);
        if let Some(common) = starts.reduce(common_post_dominator)? {
            return Some(vec![self.end(common)]);
        }
        let mut exits = cfg.reachable(blocks, None);
        exits.retain(|&block| cfg.graph.is_exit[block]);
        let calls = exits.iter().filter_map(|&exit| self.noreturn_call[exit]);
        let is_cheap = exits.iter().all(|&exit| cfg.innermost[exit].is_none())
            && calls.count() <= MOST_FLUSHES_AT_CALLS;
        is_cheap.then(|| exits.iter().map(|&exit| self.end(exit)).collect())
    }
}
