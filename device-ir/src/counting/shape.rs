//! A function's control flow, and the places where counts can leave the registers.

use super::endings::{Ending, Endings, is_plain_exit};
use super::flow::{Flow, Graph};
use super::sites::Body;
use super::tally::{Gate, Probe};
use crate::ir::{Callee, Instruction, Module, Operation, Place, Type, Value};
use crate::names::INTRINSIC_PREFIX;
use gpu_pgo_contract::llvm::symbol::RUNTIME_PREFIX;

const SHORT_BLOCK: usize = 16;
const MOST_EARLY_FLUSHES: usize = 4;

pub(super) struct Shape<'a> {
    pub(super) body: &'a Body<'a>,
    pub(super) flow: Flow,
    /// Each block's first call after which a thread may be gone.
    pub(super) last_call: Vec<Option<Place>>,
}

impl<'a> Shape<'a> {
    /// Nothing if the function must not keep counts in registers.
    pub(super) fn of(body: &'a Body, endings: &Endings) -> Option<Self> {
        let Body {
            module, function, ..
        } = *body;
        if module.attributes(function).has("optnone") || !function.has_plain_edges() {
            return None;
        }
        let mut last_call = vec![None; function.blocks.len()];
        let mut synchronises = false;
        for at in function.places() {
            match endings.of_instruction(module, &function[at]) {
                Ending::Never => {}
                Ending::Thread => _ = last_call[at.block].get_or_insert(at),
                Ending::Wave => return None,
            }
            synchronises = synchronises || may_wait(module, &function[at]);
        }
        let is_return = |at: Place| matches!(function[at].operation, Operation::Return);
        // Threads that return early must not be made to wait, in shared code before the return,
        // for threads that are themselves waiting at a barrier.
        let is_bare_return = |block| synchronises && is_return(function.start(block));
        let mut graph = Graph {
            successors: Vec::new(),
            leaves: Vec::new(),
        };
        for (block, mut next) in function.successors().into_iter().enumerate() {
            let mut returns = is_return(function.terminator(block));
            if matches!(next[..], [only] if is_bare_return(only))
                || last_call[block].is_some_and(|at| is_plain_exit(&function[at]))
            {
                next.clear();
                returns = true;
            }
            graph.successors.push(next);
            graph.leaves.push(returns || last_call[block].is_some());
        }
        Some(Self {
            body,
            flow: Flow::new(graph)?,
            last_call,
        })
    }

    pub(super) fn start(&self, block: usize) -> Place {
        self.body.function.start(block)
    }

    /// The last place in a block that every thread which enters it reaches.
    pub(super) fn end(&self, block: usize) -> Place {
        self.last_call[block].unwrap_or_else(|| self.body.function.terminator(block))
    }

    /// A block's instructions, less its increments.
    fn work_in(&self, block: usize) -> impl Iterator<Item = &Instruction> {
        let places = self.body.function.places_in(block);
        let work = places.filter(|&at| self.body.increment(at).is_none());
        work.map(|at| &self.body.function[at])
    }

    /// Places outside all loops, one of which a thread passes between running any of `blocks`
    /// and ending. There is a single one, as early as can be, if the paths meet.
    pub(super) fn last_places(&self, blocks: &[usize]) -> Option<Vec<Place>> {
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

    /// For a short block behind a branch, a probe ahead of that branch. With no vote inside it,
    /// the back end can turn such a block into predicated instructions.
    pub(super) fn probe_ahead(&self, block: usize) -> Option<Probe> {
        let flow = &self.flow;
        let &[ahead] = &flow.predecessors[block][..] else {
            return None;
        };
        let at = self.body.function.terminator(ahead);
        let Operation::Branch { condition, .. } = &self.body.function[at].operation else {
            return None;
        };
        let is_movable = self.work_in(block).count() <= SHORT_BLOCK
            && flow.graph.successors[block].len() == 1
            && flow.innermost[block] == flow.innermost[ahead]
            && self.last_call[ahead].is_none();
        let condition = condition.clone().filter(|_| is_movable)?;
        let wanted = flow.graph.successors[ahead][0] == block;
        let gate = Some(Gate { condition, wanted });
        Some(Probe { at, gate })
    }

    pub(super) fn runs_every_iteration(&self, block: usize, index: usize) -> bool {
        let mut latches = self.flow.loops[index].latches.iter();
        latches.all(|&latch| self.flow.dominates(block, latch))
    }

    /// Whether so many steps in each iteration surely make fewer than 2^32, because one of the
    /// loop's variables cannot overflow, and either starts near zero or takes long strides.
    pub(super) fn is_short(&self, index: usize, steps: usize) -> bool {
        self.work_in(self.flow.loops[index].header).any(|variable| {
            let Some(phi) = variable.phi().filter(|phi| phi.ty == Type::Int(32)) else {
                return false;
            };
            let is_bounded = |start: &Value, next: &Value| {
                let is_small = start.as_int().is_some_and(|start| start < 1 << 30);
                let least_stride = if is_small { steps } else { 2 * steps };
                let is_long = |stride| (stride as i32).unsigned_abs() as usize >= least_stride;
                matches!(self.body.definition(next), Some(Operation::SignedAdd(old, stride))
                    if variable.result.as_ref() == Some(&old.text) && stride.as_int().is_some_and(is_long))
            };
            // The one edge into the loop brings the start, and all others must bring the same.
            phi.incoming.iter().any(|(start, entering)| {
                let mut back = phi.incoming.iter().filter(|(_, from)| from != entering);
                back.next().is_some_and(|(next, _)| {
                    is_bounded(start, next) && back.all(|(other, _)| other == next)
                })
            })
        })
    }

    /// The block where the threads that enter a loop together are together again.
    pub(super) fn after_loop(&self, index: usize) -> Option<usize> {
        self.flow.follower[self.flow.preheader(index)?]
    }

    /// The ranks of the loops that watch memory, which is how a persistent kernel waits.
    pub(super) fn polling_loops(&self) -> Vec<usize> {
        let polls = |&block: &usize| {
            let mut work = self.work_in(block);
            work.any(|at| matches!(at.operation, Operation::Load { is_ordered: true }))
        };
        let roots = self.flow.loops.iter().filter(|each| each.parent.is_none());
        let polling = roots.filter(|each| each.blocks.iter().any(polls));
        polling.map(|each| self.flow.rank[each.header]).collect()
    }

    /// Whether threads in this block might be waiting for other threads.
    pub(super) fn may_wait_in(&self, block: usize) -> bool {
        let mut work = self.work_in(block);
        work.any(|at| at.is_volatile_or_atomic() || may_wait(self.body.module, at))
    }
}

fn may_wait(module: &Module, instruction: &Instruction) -> bool {
    match instruction.callee() {
        None => false,
        Some(Callee::Pointer) => true,
        Some(Callee::Assembly { has_effects, .. }) => *has_effects,
        Some(Callee::Global(name)) if name.starts_with(INTRINSIC_PREFIX) => module
            .function_named(name)
            .is_none_or(|(_, intrinsic)| module.attributes(intrinsic).has("convergent")),
        Some(Callee::Global(name)) => !name.starts_with(RUNTIME_PREFIX),
    }
}
