//! Where a kernel reads its launch values.
//!
//! A copy has a constant in the place of a read, and the test ahead of the copy does the same read and
//! compares. So results never depend on the profile, or on what a read is taken to mean.

use super::unit::Unit;
use crate::error::Error;
use crate::ir::{Function, Instruction, NamedTypes, Operation, Parameter, Type, Value};
use crate::launch::AXES;
use gpu_pgo_contract::launch_values::{MOST_SOURCES, Source, sides};
use std::collections::{HashMap, HashSet};

/// Some of a kernel's sources, with a bit for each.
pub(super) type Sources = u128;
const _: () = assert!(MOST_SOURCES <= Sources::BITS as usize);

pub(super) const BLOCK: Sources = 1;
pub(super) const GRID: Sources = 2;

/// AMD's intrinsics that point to the hidden arguments, and to the dispatch packet.
const HIDDEN_ARGUMENTS: &str = "llvm.amdgcn.implicitarg.ptr";
const PACKET: &str = "llvm.amdgcn.dispatch.ptr";
const NVIDIA_REGISTER: &str = "llvm.nvvm.read.ptx.sreg.";

/// Memory that stays the same all through a launch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Base {
    /// A structure, by the number of its parameter.
    Parameter(usize),
    Intrinsic(&'static str),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum How {
    Parameter(usize),
    Load {
        base: Base,
        offset: u64,
        alignment: u32,
    },
    Call(String),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Meaning {
    /// The bytes of an argument from this offset on.
    Argument(u64),
    /// Along this axis, the threads of a block, the blocks of the grid, or the threads of the grid.
    Block(usize),
    Grid(usize),
    AllThreads(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Read {
    pub(super) ty: Type,
    pub(super) bits: u32,
    pub(super) how: How,
    pub(super) meaning: Meaning,
    /// Those that give it its value. A load may cover several fields.
    pub(super) sources: Sources,
}

/// The numbers of the sources in a set.
pub(super) fn members(set: Sources) -> impl Iterator<Item = usize> {
    (0..MOST_SOURCES).filter(move |number| set >> number & 1 == 1)
}

impl Read {
    /// What it reads where each source has the value beside it.
    pub(super) fn value(&self, sources: &[Source], values: &[u64]) -> u128 {
        let [block, grid] = [0, 1].map(|number| sides(values[number]).map(u128::from));
        let bits = match self.meaning {
            Meaning::Block(axis) => block[axis],
            Meaning::Grid(axis) => grid[axis],
            Meaning::AllThreads(axis) => block[axis] * grid[axis],
            Meaning::Argument(start) => members(self.sources).fold(0, |bits, number| {
                let Source::Argument { offset, .. } = sources[number] else {
                    return bits;
                };
                let value = u128::from(values[number]);
                match u64::from(offset).checked_sub(start) {
                    Some(after) => bits | value << (8 * after),
                    None => bits | value >> (8 * (start - u64::from(offset))),
                }
            }),
        };
        bits & u128::MAX >> (u128::BITS - self.bits)
    }
}

/// By the name of the value that is read. `order` has each block after those that dominate it.
pub(super) fn find(
    kernel: &Function,
    order: &[usize],
    sources: &[Source],
    unit: &Unit,
) -> Result<HashMap<String, Read>, Error> {
    let parameters = kernel.parameters()?;
    let mut found = Vec::new();
    for (index, Parameter { value, .. }) in parameters.iter().enumerate() {
        found.push((&*value.text, value.ty.clone(), How::Parameter(index)));
    }
    let instructions = || {
        order
            .iter()
            .flat_map(|&block| &kernel.blocks[block].instructions)
    };
    let pointers = pointers(
        &parameters,
        instructions(),
        &unit.types,
        &block_side_choices(kernel, unit),
    );
    let written = may_be_written(&parameters, &pointers, instructions());
    for (name, at) in instructions().filter_map(|at| Some((at.result.as_deref()?, at))) {
        if let Some((ty, address, alignment)) = at.loaded()
            && let Some(&(base, Some(offset))) = pointers.get(&*address.text)
            && !matches!(base, Base::Parameter(index) if written.contains(&index))
        {
            let how = How::Load {
                base,
                offset,
                alignment,
            };
            found.push((name, ty, how));
        } else if let Some(callee) = at.called_name() {
            found.push((name, Type::Int(32), How::Call(callee.into())));
        }
    }
    let read = |(name, ty, how): (&str, Type, How)| {
        let bits = bits_of(&ty)?;
        let (meaning, sources) = meaning(&how, bits, sources)?;
        let read = Read {
            ty,
            bits,
            how,
            meaning,
            sources,
        };
        Some((name.to_owned(), read))
    };
    Ok(found.into_iter().filter_map(read).collect())
}

/// Of a number, or of a few that the optimiser has come to load together.
fn bits_of(ty: &Type) -> Option<u32> {
    let Some((length, element)) = ty.as_vector() else {
        return ty.scalar_bits();
    };
    let bits = u32::try_from(length)
        .ok()?
        .checked_mul(element.scalar_bits()?)?;
    [16, 32, 64, 128].contains(&bits).then_some(bits)
}

/// AMD's library reads a side of a block at one of two offsets, the second of which is for a partial
/// block. Where there are none, this is the first, by the name of the choice. Up to LLVM 22 the
/// optimiser leaves such a choice if it is used twice.
fn block_side_choices<'a>(kernel: &'a Function, unit: &Unit) -> HashMap<&'a str, u64> {
    let attributes = unit.module.attributes(kernel);
    let has_whole_blocks = matches!(
        attributes.value("uniform-work-group-size"),
        Some("true" | "")
    );
    let choice = |at: &'a Instruction| {
        let Operation::Select(offsets) = &at.operation else {
            return None;
        };
        let [whole, partial] = offsets.each_ref().map(Value::as_int);
        let whole = whole.filter(|&it| matches!(it, 12 | 14 | 16) && partial == Some(it + 6))?;
        Some((at.result.as_deref()?, whole)).filter(|_| has_whole_blocks)
    };
    kernel.instructions().filter_map(choice).collect()
}

/// What each pointer into a [`Base`] points to. The offset is there if it is a constant.
type Pointers<'a> = HashMap<&'a str, (Base, Option<u64>)>;

fn pointers<'a>(
    parameters: &'a [Parameter],
    instructions: impl Iterator<Item = &'a Instruction>,
    types: &NamedTypes,
    side_choices: &HashMap<&str, u64>,
) -> Pointers<'a> {
    let structures = (parameters.iter().enumerate()).filter(|(_, each)| each.structure.is_some());
    let mut pointers = Pointers::from_iter(
        structures.map(|(index, each)| (&*each.value.text, (Base::Parameter(index), Some(0)))),
    );
    for at in instructions {
        let pointer = match &at.operation {
            Operation::Address { base, .. } => pointers.get(&*base.text).map(|&(base, start)| {
                let is_in_bytes = base == Base::Intrinsic(HIDDEN_ARGUMENTS)
                    && start == Some(0)
                    && at.steps_in_bytes();
                let chosen = || {
                    side_choices
                        .get(at.inputs().last()?)
                        .copied()
                        .filter(|_| is_in_bytes)
                };
                let added = || types.offset(at).or_else(chosen);
                let offset = start.and_then(|start| Some(start.wrapping_add(added()?)));
                (base, offset)
            }),
            _ => [HIDDEN_ARGUMENTS, PACKET]
                .into_iter()
                .find(|&name| at.called_name() == Some(name))
                .map(|name| (Base::Intrinsic(name), Some(0))),
        };
        pointers.extend(at.result.as_deref().zip(pointer));
    }
    pointers
}

/// The numbers of the structures that the kernel may change: on NVIDIA they are its own variables.
fn may_be_written<'a>(
    parameters: &[Parameter],
    pointers: &Pointers,
    instructions: impl Iterator<Item = &'a Instruction>,
) -> HashSet<usize> {
    let only_reads = |at: &&Instruction| {
        matches!(
            at.operation,
            Operation::Load { .. } | Operation::Address { .. }
        )
    };
    let used = (instructions.filter(|at| !only_reads(at))).flat_map(Instruction::inputs);
    HashSet::from_iter(used.filter_map(|name| match pointers.get(name)? {
        &(Base::Parameter(index), _) => (!parameters[index].is_read_only).then_some(index),
        _ => None,
    }))
}

fn meaning(how: &How, bits: u32, sources: &[Source]) -> Option<(Meaning, Sources)> {
    let argument = |index, start| {
        let covered = covering(sources, index, start, bits.div_ceil(8).into())?;
        Some((Meaning::Argument(start), covered))
    };
    let size = match *how {
        How::Parameter(index) => return argument(index, 0),
        How::Load { base, offset, .. } => {
            let axis = |first: u64| (offset - first) as usize / (bits as usize / 8);
            match (base, offset, bits) {
                (Base::Parameter(index), ..) => return argument(index, offset),
                (Base::Intrinsic(HIDDEN_ARGUMENTS), 0 | 4 | 8, 32) => Meaning::Grid(axis(0)),
                (Base::Intrinsic(HIDDEN_ARGUMENTS), 12 | 14 | 16, 16) => Meaning::Block(axis(12)),
                (Base::Intrinsic(PACKET), 4 | 6 | 8, 16) => Meaning::Block(axis(4)),
                (Base::Intrinsic(PACKET), 12 | 16 | 20, 32) => Meaning::AllThreads(axis(12)),
                _ => return None,
            }
        }
        How::Call(ref callee) => {
            let (register, axis) = callee.strip_prefix(NVIDIA_REGISTER)?.split_once('.')?;
            let axis = AXES.iter().position(|&name| name == axis)?;
            match register {
                "ntid" => Meaning::Block(axis),
                "nctaid" => Meaning::Grid(axis),
                _ => return None,
            }
        }
    };
    Some(match size {
        Meaning::Block(_) => (size, BLOCK),
        Meaning::Grid(_) => (size, GRID),
        _ => (size, BLOCK | GRID),
    })
}

/// The sources that these bytes of an argument are made of. `None` if any byte is of none.
fn covering(sources: &[Source], argument: usize, start: u64, size: u64) -> Option<Sources> {
    let (end, mut set, mut covered) = (start.checked_add(size)?, 0, 0);
    for (number, &source) in sources.iter().enumerate() {
        if let Source::Argument {
            index,
            offset,
            bytes,
        } = source
            && usize::from(index) == argument
        {
            let (first, last) = (u64::from(offset), u64::from(offset) + u64::from(bytes));
            let shared = end.min(last).saturating_sub(start.max(first));
            set |= Sources::from(shared > 0) << number;
            covered += shared;
        }
    }
    (covered == size).then_some(set)
}
