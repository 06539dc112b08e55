//! What each value of a kernel is made from.

use super::reads::{self, Read, Sources};
use super::unit::Unit;
use crate::counting::Cfg;
use crate::error::Error;
use crate::ir::{Function, Instruction};
use crate::launch::place_intrinsics;
use crate::names::INTRINSIC_PREFIX;
use gpu_pgo_contract::launch_values::Source;
use gpu_pgo_contract::vendor::Vendor;
use std::collections::HashMap;

#[rustfmt::skip]
const ARITHMETIC: [&str; 36] = [
    "add", "and", "ashr", "bitcast", "extractelement", "fadd", "fcmp", "fdiv", "fmul", "fneg", "fpext", "fptosi", "fptoui",
    "fptrunc", "freeze", "frem", "fsub", "icmp", "insertelement", "lshr", "mul", "or", "sdiv", "select", "sext", "shl",
    "shufflevector", "sitofp", "srem", "sub", "trunc", "udiv", "uitofp", "urem", "xor", "zext",
];
/// How the names of the intrinsics begin that work across lanes, and so give no constant for one.
const ACROSS_LANES: [&str; 4] = [
    "llvm.nvvm.shfl",
    "llvm.nvvm.vote",
    "llvm.amdgcn.ds",
    "llvm.amdgcn.mbcnt",
];

/// Each is known less well than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// It is a constant once its sources are.
    #[default]
    Constant,
    /// It also depends on which thread has it, or on a loop's round.
    Index,
    /// It depends on memory.
    Data,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Origin {
    pub(super) kind: Kind,
    pub(super) sources: Sources,
}

impl Origin {
    const fn of_kind(kind: Kind) -> Self {
        Self { kind, sources: 0 }
    }

    fn join(self, other: Self) -> Self {
        Self {
            kind: self.kind.max(other.kind),
            sources: self.sources | other.sources,
        }
    }

    /// The sources that would make it a constant, which it is not yet.
    pub(super) fn folds_with(self) -> Option<Sources> {
        (self.kind == Kind::Constant && self.sources != 0).then_some(self.sources)
    }
}

pub(super) struct Flow<'a> {
    pub(super) kernel: &'a Function,
    pub(super) cfg: Cfg,
    pub(super) reads: HashMap<String, Read>,
    origins: HashMap<String, Origin>,
}

impl<'a> Flow<'a> {
    /// `None` if the kernel has a cycle with two entries.
    pub(super) fn of(
        kernel: &'a Function,
        sources: &[Source],
        unit: &Unit,
    ) -> Result<Option<Self>, Error> {
        let Some(cfg) = Cfg::with_loops_only(kernel.successors()) else {
            return Ok(None);
        };
        let reads = reads::find(kernel, &cfg.rpo, sources, unit)?;
        let parameters = kernel.parameters()?.into_iter();
        let mut origins = HashMap::from_iter(
            parameters.map(|each| (each.value.text.to_string(), Origin::of_kind(Kind::Data))),
        );
        for (name, read) in &reads {
            let (kind, sources) = (Kind::Constant, read.sources);
            origins.insert(name.clone(), Origin { kind, sources });
        }
        let instructions = cfg
            .rpo
            .iter()
            .flat_map(|&at| &kernel.blocks[at].instructions);
        let computed = Vec::from_iter(instructions.filter_map(|at| {
            let name = at
                .result
                .as_deref()
                .filter(|&name| !reads.contains_key(name))?;
            Some((
                name,
                Origin::of_kind(own_kind(at, unit.vendor)),
                at.inputs(),
            ))
        }));
        // Origins only grow, and a round carries them through one more level of loops.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (name, own, inputs) in &computed {
                let known = inputs
                    .iter()
                    .filter_map(|&input| origins.get(input).copied());
                let origin = match own.kind {
                    Kind::Data => *own,
                    _ => known.fold(*own, Origin::join),
                };
                // Damaged text may define a name twice, and the two must not take turns for ever.
                let before = origins.get(*name).copied();
                let origin = before.map_or(origin, |before| before.join(origin));
                if before != Some(origin) {
                    origins.insert((*name).into(), origin);
                    has_changed = true;
                }
            }
        }
        Ok(Some(Self {
            kernel,
            cfg,
            reads,
            origins,
        }))
    }

    /// Of an operand, which may be a constant.
    pub(super) fn origin(&self, operand: &str) -> Origin {
        self.origins.get(operand).copied().unwrap_or_default()
    }

    /// The operands of the branches that leave a loop.
    pub(super) fn exit_conditions(&self, index: usize) -> impl Iterator<Item = &'a str> {
        let leaves = move |block: &&usize| {
            let mut successors = self.cfg.graph.successors[**block].iter();
            successors.any(|&next| !self.cfg.contains(index, next))
        };
        let exits = self.cfg.loops[index].blocks.iter().filter(leaves);
        exits.filter_map(|&block| {
            self.kernel.blocks[block]
                .terminator()
                .inputs()
                .first()
                .copied()
        })
    }
}

/// What an instruction's result is if all its operands are constants.
fn own_kind(instruction: &Instruction, vendor: Vendor) -> Kind {
    let starts_with_any =
        |name: &str, starts: &[&str]| starts.iter().any(|it| name.starts_with(it));
    match instruction.called_name() {
        Some(name) if starts_with_any(name, &place_intrinsics(vendor)) => Kind::Index,
        Some(name) if name.starts_with(INTRINSIC_PREFIX) => {
            match instruction.inputs().is_empty() || starts_with_any(name, &ACROSS_LANES) {
                true => Kind::Index,
                false => Kind::Constant,
            }
        }
        _ => match instruction.opcode() {
            "phi" => Kind::Index,
            opcode if ARITHMETIC.contains(&opcode) => Kind::Constant,
            _ => Kind::Data,
        },
    }
}
