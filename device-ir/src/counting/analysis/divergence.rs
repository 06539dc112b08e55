//! Which values may be divergent. Unlike LLVM's analysis it looks at no branch: a value is uniform
//! only if it is so whichever way the lanes came.

use super::cfg::Cfg;
use crate::ir::{Function, Instruction, Operation, Place};
use crate::names::INTRINSIC_PREFIX;
use std::collections::{HashMap, HashSet};

const AMD_INTRINSIC: &str = "llvm.amdgcn.";
const NVIDIA_INTRINSIC: &str = "llvm.nvvm.";
/// How the names of either vendor's intrinsics go on whose result all lanes share.
#[rustfmt::skip]
const UNIFORM: [&str; 11] = [
    "ballot", "dispatch.ptr", "implicitarg.ptr", "kernarg.segment.ptr", "readfirstlane", "readlane",
    "wavefrontsize", "workgroup.id", "read.ptx.sreg.ctaid", "read.ptx.sreg.nctaid", "read.ptx.sreg.ntid",
];

/// The rest of its callee's name, if it calls one of AMD's intrinsics.
pub(crate) fn amd_intrinsic(instruction: &Instruction) -> Option<&str> {
    instruction.called_name()?.strip_prefix(AMD_INTRINSIC)
}

fn vendors_intrinsic(instruction: &Instruction) -> Option<&str> {
    amd_intrinsic(instruction).or_else(|| instruction.called_name()?.strip_prefix(NVIDIA_INTRINSIC))
}

fn is_always_uniform(instruction: &Instruction) -> bool {
    vendors_intrinsic(instruction)
        .is_some_and(|name| UNIFORM.iter().any(|start| name.starts_with(start)))
}

/// Which values of a function may differ between the lanes that use them together.
pub(crate) struct Divergence<'a> {
    is_kernel: bool,
    /// `None` if the function is irreducible.
    cfg: Option<Cfg>,
    definitions: HashMap<&'a str, Place>,
    divergent: HashSet<&'a str>,
}

impl<'a> Divergence<'a> {
    pub(crate) fn of(function: &'a Function) -> Self {
        let results = || {
            function
                .places()
                .filter_map(|at| Some((function[at].result.as_deref()?, at)))
        };
        let mut divergence = Self {
            is_kernel: function.is_kernel(),
            cfg: Cfg::with_loops_only(function.successors()),
            definitions: results().collect(),
            divergent: HashSet::new(),
        };
        let (mut pending, mut users) = (Vec::new(), HashMap::<&str, Vec<&str>>::new());
        for (name, at) in results() {
            let instruction = &function[at];
            if is_always_uniform(instruction) {
                continue;
            }
            let inputs = instruction.inputs();
            if !divergence.follows_its_inputs(instruction, at.block)
                || inputs
                    .iter()
                    .any(|input| divergence.may_diverge(input, at.block))
            {
                pending.push(name);
            }
            for input in inputs {
                users.entry(input).or_default().push(name);
            }
        }
        while let Some(name) = pending.pop() {
            if divergence.divergent.insert(name) {
                pending.extend(users.get(name).into_iter().flatten());
            }
        }
        divergence
    }

    /// Whether lanes with the same inputs get the same result, whichever way they came.
    fn follows_its_inputs(&self, instruction: &Instruction, block: usize) -> bool {
        match &instruction.operation {
            // Lanes enter a loop together, and go round together if there is one way back.
            Operation::Phi(phi) => self.cfg.as_ref().is_some_and(|cfg| {
                let is_header =
                    cfg.innermost[block].is_some_and(|index| cfg.loops[index].header == block);
                phi.incoming.len() <= 1 + usize::from(is_header)
            }),
            Operation::Load { .. } => self.cfg.is_some(),
            Operation::Call(_) => (instruction.called_name()).is_some_and(|name| {
                name.starts_with(INTRINSIC_PREFIX) && vendors_intrinsic(instruction).is_none()
            }),
            _ => !["alloca", "atomicrmw", "cmpxchg"].contains(&instruction.opcode()),
        }
    }

    /// Where a value is made, unless it is a constant or an argument.
    pub(crate) fn definition(&self, value: &str) -> Option<Place> {
        self.definitions.get(value).copied()
    }

    /// For an operand of an instruction in `block`. A constant is uniform, and so is an argument of a kernel.
    pub(crate) fn may_diverge(&self, operand: &str, block: usize) -> bool {
        let Some(defining) = self.definition(operand).map(|at| at.block) else {
            return operand.starts_with('%') && !self.is_kernel;
        };
        // Temporal divergence: lanes may have left a loop in different iterations.
        let has_left =
            |cfg: &Cfg| cfg.innermost[defining].is_some_and(|index| !cfg.contains(index, block));
        self.divergent.contains(operand) || self.cfg.as_ref().is_some_and(has_left)
    }
}
