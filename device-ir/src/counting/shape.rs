//! A function's control flow, and the places where counts can leave the registers.

use super::endings::{Ending, Endings};
use super::flow::{Flow, Graph};
use crate::llvm::{Block, Kind, Opcode, Value};
use std::collections::HashMap;

pub(super) struct Shape {
    pub(super) blocks: Vec<Block>,
    pub(super) flow: Flow,
    /// Each block's first call into another unit, after which a thread may be gone.
    pub(super) foreign_call: Vec<Option<Value>>,
}

impl Shape {
    /// Nothing if the function must not keep counts in registers.
    pub(super) fn of(function: Value, endings: &Endings) -> Option<Self> {
        if function.has_flag("optnone") {
            return None;
        }
        let blocks = function.blocks();
        let numbers: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let mut foreign_call = vec![None; blocks.len()];
        let mut synchronises = false;
        for (number, block) in blocks.iter().enumerate() {
            for instruction in block.instructions() {
                match endings.of_instruction(instruction) {
                    Ending::Never => {}
                    Ending::Unknown => _ = foreign_call[number].get_or_insert(instruction),
                    Ending::Possible => return None,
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
        for (block, foreign_call) in blocks.iter().zip(&foreign_call) {
            let mut next = block.successors();
            let mut returns = block.terminator().is(Opcode::RETURN);
            if matches!(&next[..], [only] if is_bare_return(only)) {
                next.clear();
                returns = true;
            }
            let next = next.iter().map(|block| numbers[block]);
            graph.successors.push(next.collect());
            graph.leaves.push(returns || foreign_call.is_some());
        }
        Some(Self {
            blocks,
            flow: Flow::new(graph)?,
            foreign_call,
        })
    }

    /// The last place in a block that every thread which enters it reaches.
    pub(super) fn end(&self, block: usize) -> Value {
        self.foreign_call[block].unwrap_or_else(|| self.blocks[block].terminator())
    }

    /// Places outside all loops, exactly one of which a thread passes after running any of
    /// `blocks`. There is a single one, where the threads are together again, if that can be.
    pub(super) fn last_places(&self, blocks: &[usize]) -> Option<Vec<Value>> {
        let flow = &self.flow;
        let last = blocks.iter().map(|&block| flow.rank[block]).max()?;
        let mut spine = std::iter::successors(Some(0), |&block| flow.follower[block]);
        if let Some(join) = spine.find(|&block| flow.rank[block] >= last) {
            return Some(vec![self.end(join)]);
        }
        let mut ends = flow.reachable(blocks, None);
        ends.retain(|&block| flow.graph.leaves[block]);
        let all_return = ends.iter().all(|&end| self.foreign_call[end].is_none());
        all_return.then(|| ends.iter().map(|&end| self.end(end)).collect())
    }

    /// The block where the threads that enter a loop together are together again.
    pub(super) fn after_loop(&self, index: usize) -> Option<usize> {
        self.flow.follower[self.flow.preheader(index)?]
    }

    /// Whether threads in this block might be waiting for other threads.
    pub(super) fn may_wait_in(&self, block: usize, is_ours: impl Fn(Value) -> bool) -> bool {
        let mut instructions = self.blocks[block].instructions().into_iter();
        instructions.any(|instruction| {
            let waits = instruction.callee().is_some_and(may_wait);
            (waits || instruction.is_volatile_or_atomic()) && !is_ours(instruction)
        })
    }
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
