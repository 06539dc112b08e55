//! The loops whose number of rounds, or whose stride, launch values would make a constant.

use super::flow::{Flow, Kind};
use super::reads::Sources;
use crate::ir::{Instruction, Nodes, Type};
use std::collections::HashMap;

pub(super) const STAYS_ROLLED: &str = "llvm.loop.unroll.disable";
/// Of the instructions that are followed back from one value.
const MOST_STEPS: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Folds {
    /// The sources that fix its rounds, or the most that it can have. Empty if none do.
    pub(super) rounds: Sources,
    /// If only a counter ends it, the sources of what that goes up by. Empty for a plain number.
    pub(super) stride: Option<Sources>,
}

/// A value as another, which stays unknown, and what is done to it with constants.
#[derive(Clone, Copy, Default)]
struct Term<'a> {
    unknown: Option<&'a str>,
    sources: Sources,
    /// Whether more is done than to add.
    is_scaled: bool,
}

struct Finder<'a> {
    flow: &'a Flow<'a>,
    definitions: HashMap<&'a str, &'a Instruction>,
    /// The counters that are constants once their loops are unrolled.
    unrolled: HashMap<&'a str, Sources>,
}

/// The branches that go back to a loop's top.
pub(super) fn latches<'a>(flow: &Flow<'a>, index: usize) -> Vec<&'a Instruction> {
    let sources = flow.cfg.predecessors[flow.cfg.loops[index].header].iter();
    let inside = sources.filter(|&&block| flow.cfg.contains(index, block));
    Vec::from_iter(inside.map(|&block| flow.kernel.blocks[block].terminator()))
}

/// Whether LLVM leaves it alone. It marks the remainder of a loop that it has unrolled so.
pub(super) fn stays_rolled(flow: &Flow, index: usize, nodes: &Nodes) -> bool {
    (latches(flow, index).iter()).any(|latch| nodes.loop_has(latch, STAYS_ROLLED))
}

/// The sources that have a say in when it ends.
pub(super) fn ended_by(flow: &Flow, index: usize) -> Sources {
    (flow.exit_conditions(index)).fold(0, |all, it| all | flow.origin(it).sources)
}

/// In instructions.
pub(super) fn size(flow: &Flow, index: usize) -> usize {
    let blocks = flow.cfg.loops[index].blocks.iter();
    blocks
        .map(|&it| flow.kernel.blocks[it].instructions.len())
        .sum()
}

/// For each loop.
pub(super) fn folds(flow: &Flow) -> Vec<Folds> {
    let mut finder = Finder {
        flow,
        definitions: flow.kernel.definitions(),
        unrolled: HashMap::new(),
    };
    Vec::from_iter((0..flow.cfg.loops.len()).map(|index| finder.examine(index)))
}

impl<'a> Finder<'a> {
    /// Those around it must have been examined.
    fn examine(&mut self, index: usize) -> Folds {
        let mut folds = Folds::default();
        let comparisons = self.comparisons(index);
        let mut conditions = self.flow.exit_conditions(index);
        let is_comparison = |name| {
            self.definitions
                .get(name)
                .is_some_and(|at| at.opcode() == "icmp")
        };
        let has_one_end =
            conditions.next().is_some_and(is_comparison) && conditions.next().is_none();
        for [left, right] in comparisons {
            for (moving, bound) in [(left, right), (right, left)] {
                let Some((counter, start, step)) = self.counter(index, moving) else {
                    continue;
                };
                if has_one_end && !step.is_scaled {
                    folds.stride = Some(step.sources);
                }
                // As from `y - radius` to `y + radius`: the unknown cancels out.
                let is_scaled = [moving, bound, start, step].iter().any(|it| it.is_scaled);
                if start.unknown == bound.unknown && (start.unknown.is_none() || !is_scaled) {
                    folds.rounds = moving.sources | bound.sources | start.sources | step.sources;
                    self.unrolled
                        .extend(start.unknown.is_none().then_some((counter, folds.rounds)));
                    return folds;
                }
            }
        }
        folds
    }

    /// The two sides of each comparison of integers that can end a loop.
    fn comparisons(&self, index: usize) -> Vec<[Term<'a>; 2]> {
        let (mut pending, mut found) =
            (Vec::from_iter(self.flow.exit_conditions(index)), Vec::new());
        for _ in 0..MOST_STEPS {
            let Some(at) = pending.pop().and_then(|name| self.definitions.get(name)) else {
                continue;
            };
            let inputs = at.inputs();
            let is_of_integers = || {
                at.right_operand()
                    .is_some_and(|it| matches!(it.ty, Type::Int(_)))
            };
            match at.opcode() {
                "and" | "or" | "select" | "freeze" => pending.extend(inputs),
                "icmp" if is_of_integers() => {
                    let side = |number| {
                        inputs
                            .get(number)
                            .map_or(Term::default(), |&it| self.term(it, 0))
                    };
                    found.push([side(0), side(1)]);
                }
                _ => {}
            }
        }
        found
    }

    /// If the term's unknown is a counter of the loop: its name, its first value, and its next.
    fn counter(&self, index: usize, term: Term<'a>) -> Option<(&'a str, Term<'a>, Term<'a>)> {
        let (name, cfg, blocks) = (term.unknown?, &self.flow.cfg, &self.flow.kernel.blocks);
        let header = cfg.loops[index].header;
        let mut phis = blocks[header].instructions.iter();
        let phi = phis.find(|at| at.result.as_deref() == Some(name))?.phi()?;
        let incoming = |is_inside: bool| {
            let mut sources = cfg.predecessors[header].iter();
            let source = sources.find(|&&block| cfg.contains(index, block) == is_inside)?;
            let (value, _) = phi
                .incoming
                .iter()
                .find(|(_, from)| *from == blocks[*source].label)?;
            Some(self.term(&value.text, 0))
        };
        let next = incoming(true).filter(|next| next.unknown == Some(name))?;
        Some((name, incoming(false)?, next))
    }

    fn term(&self, name: &'a str, depth: usize) -> Term<'a> {
        let (origin, is_scaled) = (self.flow.origin(name), false);
        let constant = (origin.kind == Kind::Constant).then_some(origin.sources);
        if let Some(sources) = constant.or(self.unrolled.get(name).copied()) {
            let unknown = None;
            return Term {
                unknown,
                sources,
                is_scaled,
            };
        }
        let parts = self.definitions.get(name).filter(|_| depth < MOST_STEPS);
        (parts.and_then(|at| self.combine(at, depth))).unwrap_or(Term {
            unknown: Some(name),
            ..Term::default()
        })
    }

    /// `None` if the result is best taken for an unknown itself.
    fn combine(&self, instruction: &'a Instruction, depth: usize) -> Option<Term<'a>> {
        let extremes = ["llvm.smax.", "llvm.smin.", "llvm.umax.", "llvm.umin."];
        let is_extreme = (instruction.called_name())
            .is_some_and(|name| extremes.iter().any(|it| name.starts_with(it)));
        let is_scaled = match instruction.opcode() {
            "add" | "sub" | "or" | "sext" | "zext" | "trunc" | "freeze" => false,
            "shl" | "lshr" | "ashr" | "mul" | "sdiv" | "udiv" => true,
            _ if is_extreme => false,
            _ => return None,
        };
        let inputs = instruction.inputs();
        // Each branch of the walk gets a share of the steps that are left.
        let depth = depth + if inputs.len() > 1 { MOST_STEPS / 6 } else { 1 };
        let parts = Vec::from_iter(inputs.iter().map(|input| self.term(input, depth)));
        let unknowns = Vec::from_iter(parts.iter().filter_map(|part| part.unknown));
        let unknown = match (&unknowns[..], is_extreme) {
            ([], _) => None,
            (&[only], false) => Some(only),
            (&[left, right], true) if left == right => Some(left),
            _ => return None,
        };
        let is_scaled = unknown.is_some() && (is_scaled || parts.iter().any(|part| part.is_scaled));
        // What scales anything but a counter is part of the unknown, as in `block * size + thread`.
        let is_phi = |name| {
            self.definitions
                .get(name)
                .is_some_and(|at| at.phi().is_some())
        };
        (!is_scaled || unknown.is_some_and(is_phi)).then(|| Term {
            unknown,
            sources: parts.iter().fold(0, |all, part| all | part.sources),
            is_scaled,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::reads::BLOCK;
    use super::super::unit::Unit;
    use super::*;
    use crate::ir::Module;
    use crate::launch::sources;
    use gpu_pgo_contract::vendor::Vendor;

    const N: Sources = 4;

    /// Of the rounds and of the stride, for a counter `%i`.
    fn folded(start: &str, next: &str, bound: &str) -> (Sources, Option<Sources>) {
        let module = Module::read(&format!(
            "define ptx_kernel void @k(i32 %n, ptr %p) {{
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %data = load i32, ptr %p, align 4
  %low = sub i32 %thread, %n
  %high = add i32 %thread, %n
  %last = call i32 @llvm.smax.i32(i32 %low, i32 %high)
  %clamped = call i32 @llvm.smin.i32(i32 %high, i32 100)
  br label %top
top:
  %i = phi i32 [ {start}, %entry ], [ %next, %top ]
  %next = {next}
  %more = icmp ult i32 %next, {bound}
  br i1 %more, label %top, label %end
end:
  ret void
}}
"
        ))
        .unwrap();
        let unit = Unit::new(&module, Vendor::Nvidia);
        let kernel = module.function_named("k").unwrap().1;
        let flow = Flow::of(kernel, &sources(kernel, &unit.types).unwrap(), &unit);
        let Folds { rounds, stride } = folds(&flow.unwrap().unwrap())[0];
        (rounds, stride)
    }

    #[test]
    fn rounds_fold_only_where_no_thread_and_no_data_has_a_say() {
        let (by_one, by_block) = ("add i32 %i, 1", "add i32 %i, %block");
        assert_eq!(folded("0", by_one, "%n"), (N, Some(0)));
        assert_eq!(folded("1", "shl i32 %i, 1", "%block"), (BLOCK, None));
        assert_eq!(folded("%low", by_one, "%last"), (N, Some(0)));
        assert_eq!(folded("%low", by_one, "%clamped"), (0, Some(0)));
        assert_eq!(folded("%thread", by_block, "%n"), (0, Some(BLOCK)));
        assert_eq!(folded("0", by_one, "%data"), (0, Some(0)));
        assert_eq!(folded("0", "add i32 %i, %data", "%n"), (0, None));
    }
}
