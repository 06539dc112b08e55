//! A function's control flow, and the places where counts can leave the registers.

use super::endings::{Ending, Endings, is_plain_exit};
use super::flow::{Flow, Graph};
use super::sites;
use super::tally::{Gate, Probe};
use crate::llvm::{Block, Kind, Module, Opcode, Value};
use std::collections::HashMap;

const SHORT_BLOCK: usize = 16;
const MOST_EARLY_FLUSHES: usize = 4;

pub(super) struct Shape {
    pub(super) blocks: Vec<Block>,
    pub(super) flow: Flow,
    /// Each block's first call after which a thread may be gone.
    pub(super) last_call: Vec<Option<Value>>,
}

impl Shape {
    /// Nothing if the function must not keep counts in registers.
    pub(super) fn of(function: Value, endings: &Endings) -> Option<Self> {
        if function.has_flag("optnone") {
            return None;
        }
        let blocks = function.blocks();
        let mut last_call = vec![None; blocks.len()];
        let mut synchronises = false;
        for (number, block) in blocks.iter().enumerate() {
            for instruction in block.instructions() {
                match endings.of_instruction(instruction) {
                    Ending::Never => {}
                    Ending::Thread => _ = last_call[number].get_or_insert(instruction),
                    Ending::Wave => return None,
                }
                synchronises |= instruction.callee().is_some_and(may_wait);
            }
        }
        // Threads that return early must not be made to wait, in shared code before the return,
        // for threads that are themselves waiting at a barrier.
        let is_bare_return = |block: &Block| synchronises && block.start().is(Opcode::RETURN);
        let mut graph = Graph {
            successors: Vec::new(),
            leaves: Vec::new(),
        };
        for ((block, last_call), mut next) in blocks.iter().zip(&last_call).zip(successors(&blocks))
        {
            let mut returns = block.terminator().is(Opcode::RETURN);
            if matches!(next[..], [only] if is_bare_return(&blocks[only]))
                || last_call.is_some_and(is_plain_exit)
            {
                next.clear();
                returns = true;
            }
            graph.successors.push(next);
            graph.leaves.push(returns || last_call.is_some());
        }
        Some(Self {
            blocks,
            flow: Flow::new(graph)?,
            last_call,
        })
    }

    /// The last place in a block that every thread which enters it reaches.
    pub(super) fn end(&self, block: usize) -> Value {
        self.last_call[block].unwrap_or_else(|| self.blocks[block].terminator())
    }

    /// Places outside all loops, one of which a thread passes between running any of `blocks`
    /// and ending. There is a single one, as early as can be, if the paths meet.
    pub(super) fn last_places(&self, blocks: &[usize]) -> Option<Vec<Value>> {
        let flow = &self.flow;
        let outside = |&block: &usize| match flow.loops_around(block).last() {
            Some(root) => self.after_loop(root),
            None => Some(block),
        };
        let meeting = |mut left: Option<usize>, mut right: Option<usize>| {
            while left? != right? {
                match flow.rank[left?] < flow.rank[right?] {
                    true => left = flow.follower[left?],
                    false => right = flow.follower[right?],
                }
            }
            left
        };
        if let Some(join) = blocks.iter().map(outside).reduce(meeting)? {
            return Some(vec![self.end(join)]);
        }
        let mut ends = flow.reachable(blocks, None);
        ends.retain(|&block| flow.graph.leaves[block]);
        let is_cheap = ends.iter().all(|&end| flow.innermost[end].is_none())
            && ends
                .iter()
                .filter(|&&end| self.last_call[end].is_some())
                .count()
                <= MOST_EARLY_FLUSHES;
        is_cheap.then(|| ends.iter().map(|&end| self.end(end)).collect())
    }

    /// For a short block behind a branch, a probe ahead of that branch, and the branch's block.
    /// With no vote inside it, the back end can turn such a block into predicated instructions.
    pub(super) fn probe_ahead(&self, module: Module, block: usize) -> Option<(Probe, usize)> {
        let flow = &self.flow;
        let &[ahead] = &flow.predecessors[block][..] else {
            return None;
        };
        let mut work = self.blocks[block].instructions();
        work.retain(|&at| sites::increment(module, at).is_none());
        let branch = self.blocks[ahead].terminator();
        let is_movable = work.len() <= SHORT_BLOCK
            && flow.graph.successors[block].len() == 1
            && flow.innermost[block] == flow.innermost[ahead]
            && self.last_call[ahead].is_none();
        let condition = branch.branch_condition().filter(|_| is_movable)?;
        let wanted = flow.graph.successors[ahead][0] == block;
        Some((
            Probe {
                at: branch,
                gate: Some(Gate { condition, wanted }),
            },
            ahead,
        ))
    }

    pub(super) fn runs_every_iteration(&self, block: usize, index: usize) -> bool {
        let mut latches = self.flow.loops[index].latches.iter();
        latches.all(|&latch| self.flow.dominates(block, latch))
    }

    /// Whether so many steps in each iteration surely make fewer than 2^32, because one of the
    /// loop's variables cannot overflow, and either starts near zero or takes long strides.
    pub(super) fn is_short(&self, index: usize, steps: usize) -> bool {
        let header = self.blocks[self.flow.loops[index].header].instructions();
        let mut variables = header
            .into_iter()
            .filter(|at| at.is(Opcode::PHI) && at.ty().bits() == Some(32));
        variables.any(|variable| {
            let is_bounded = |start: Value, next: Value| {
                let is_small = start.as_int().is_some_and(|start| start < 1 << 30);
                let least_stride = if is_small { steps } else { 2 * steps };
                let is_long = |stride| (stride as i32).unsigned_abs() as usize >= least_stride;
                next.is_signed_add()
                    && next.operand(0) == variable
                    && next.operand(1).as_int().is_some_and(is_long)
            };
            matches!(variable.operands()[..], [one, other]
                if is_bounded(one, other) || is_bounded(other, one))
        })
    }

    /// The block where the threads that enter a loop together are together again.
    pub(super) fn after_loop(&self, index: usize) -> Option<usize> {
        self.flow.follower[self.flow.preheader(index)?]
    }

    /// The ranks of the loops that watch memory, which is how a persistent kernel waits.
    pub(super) fn polling_loops(&self) -> Vec<usize> {
        let polls = |&block: &usize| {
            let mut instructions = self.blocks[block].instructions().into_iter();
            instructions.any(|at| at.is(Opcode::LOAD) && at.is_volatile_or_atomic())
        };
        let roots = self.flow.loops.iter().filter(|each| each.parent.is_none());
        let polling = roots.filter(|each| each.blocks.iter().any(polls));
        polling.map(|each| self.flow.rank[each.header]).collect()
    }

    /// Whether threads in this block might be waiting for other threads.
    pub(super) fn may_wait_in(&self, module: Module, block: usize) -> bool {
        let mut instructions = self.blocks[block].instructions().into_iter();
        instructions.any(|instruction| {
            let waits = instruction.callee().is_some_and(may_wait);
            (waits || instruction.is_volatile_or_atomic())
                && sites::increment(module, instruction).is_none()
        })
    }
}

/// Those of each block, by their places in `blocks`.
pub(super) fn successors(blocks: &[Block]) -> Vec<Vec<usize>> {
    let numbers: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let of = |block: &Block| Vec::from_iter(block.successors().iter().map(|next| numbers[next]));
    blocks.iter().map(of).collect()
}

fn may_wait(callee: Value) -> bool {
    if callee.kind() != Kind::Function {
        return callee.kind() != Kind::Assembly || callee.is_assembly_with_effects();
    }
    match callee.name() {
        name if name.starts_with("llvm.") => callee.has_flag("convergent"),
        name => !name.starts_with("__llvm_profile_"),
    }
}
