//! Keeps LLVM's AMD back end from acting on a wrong belief that a value is the same in all lanes.
//!
//! Its analysis misses some places where lanes meet that went different ways, and which places
//! depends on the shape of the code, which counting changes. On its word, one lane does an atomic
//! update for all. So each operand of such an update is either surely uniform, or goes through code
//! that LLVM must take for divergent.

use super::flow::Flow;
use super::library::Library;
use crate::Error;
use crate::ir::{Builder, Edits, Function, Instruction, Operation, Place, Type, Value};
use crate::names::INTRINSIC_PREFIX;
use std::collections::{HashMap, HashSet};

pub(super) const REGISTER_TYPES: [&str; 4] = ["i32", "i64", "float", "double"];

const AMD_INTRINSIC: &str = "llvm.amdgcn.";
/// The starts of the names of those whose result all lanes share.
#[rustfmt::skip]
const UNIFORM: [&str; 8] = [
    "ballot", "dispatch.ptr", "implicitarg.ptr", "kernarg.segment.ptr", "readfirstlane", "readlane",
    "wavefrontsize", "workgroup.id",
];

/// An atomic update, which LLVM changes if it takes certain operands for uniform.
struct Exposed {
    at: Place,
    /// Each with its place among the instruction's.
    operands: Vec<(usize, Value)>,
    /// The first operand of an `atomicrmw`. An update of a buffer has offsets instead.
    address: Option<Value>,
}

pub(super) fn shield(function: &mut Function, library: &Library) -> Result<(), Error> {
    let exposed = function
        .places()
        .map(|at| exposed(function, at).transpose());
    let exposed = exposed.flatten().collect::<Result<Vec<_>, _>>()?;
    if exposed.is_empty() {
        return Ok(());
    }
    let doubts = Doubts::of(function);
    let mut edits = Edits::new(function);
    for Exposed {
        at,
        mut operands,
        address,
    } in exposed
    {
        operands.retain(|(_, operand)| doubts.is_doubtful(&operand.text, at.block));
        if let Some(address) = address {
            // With an address that may differ, every lane does its own update whatever it adds.
            if doubts.is_doubtful(&address.text, at.block)
                || operands.iter().any(|(_, each)| !fits_a_register(&each.ty))
            {
                operands = vec![(0, address)];
            } else {
                // Or the optimiser may merge it with another, and choose the address by a phi.
                let index = at.index + 1;
                library.call(&edits.before(Place { index, ..at }), "keep_apart", &[]);
            }
        }
        for (place, operand) in operands {
            if let Some(hidden) = per_lane(library, &edits.before(at), &operand) {
                edits.set_operand(at, place, hidden);
            }
        }
    }
    edits.apply(function)
}

fn exposed(function: &Function, at: Place) -> Result<Option<Exposed>, Error> {
    let instruction = &function[at];
    let operands = || Ok::<_, Error>(instruction.operands()?.into_iter().enumerate());
    let (address, operands) = match amd_intrinsic(instruction) {
        None if instruction.opcode() == "atomicrmw" => {
            let mut operands = operands()?;
            (
                operands.next().map(|(_, address)| address),
                operands.collect(),
            )
        }
        // The amount and the offsets of each lane. The buffer and the last two must be scalars.
        Some(name) if name.contains("buffer.atomic.") => {
            let operands = operands()?.rev().skip(2);
            (None, operands.filter(|&(place, _)| place != 1).collect())
        }
        _ => return Ok(None),
    };
    Ok(Some(Exposed {
        at,
        operands,
        address,
    }))
}

fn amd_intrinsic(instruction: &Instruction) -> Option<&str> {
    instruction.called_name()?.strip_prefix(AMD_INTRINSIC)
}

fn is_always_uniform(instruction: &Instruction) -> bool {
    amd_intrinsic(instruction)
        .is_some_and(|name| UNIFORM.iter().any(|start| name.starts_with(start)))
}

fn fits_a_register(ty: &Type) -> bool {
    REGISTER_TYPES.contains(&&*ty.to_string())
}

/// `per_lane.TYPE(value)` returns the value in a vector register, and makes no instruction.
pub(super) fn per_lane_code(ty: &str) -> String {
    format!(
        "define internal {ty} @.per_lane.{ty}({ty} %value) #0 {{
           %same = call {ty} asm \"\", \"=v,0\"({ty} %value) #3
           ret {ty} %same
         }}
         "
    )
}

/// The same value, in a form that LLVM takes to differ between lanes.
fn per_lane(library: &Library, builder: &Builder, value: &Value) -> Option<Value> {
    match &value.ty {
        // It still sees what the pointer leads into, and so in which memory.
        Type::Pointer(_) => {
            Some(builder.offset(value, &library.call(builder, "hidden_offset", &[])))
        }
        ty => {
            fits_a_register(ty).then(|| library.call(builder, &format!("per_lane.{ty}"), &[value]))
        }
    }
}

/// Which values of a function may differ between the lanes that use them together.
struct Doubts<'a> {
    is_kernel: bool,
    flow: Option<Flow>,
    /// The block that makes each value.
    homes: HashMap<&'a str, usize>,
    doubtful: HashSet<&'a str>,
}

impl<'a> Doubts<'a> {
    fn of(function: &'a Function) -> Self {
        let results = || {
            function
                .places()
                .filter_map(|at| Some((function[at].result.as_deref()?, at)))
        };
        let mut doubts = Self {
            is_kernel: function.is_kernel(),
            flow: Flow::of(function.successors()),
            homes: results().map(|(name, at)| (name, at.block)).collect(),
            doubtful: HashSet::new(),
        };
        let (mut pending, mut users) = (Vec::new(), HashMap::<&str, Vec<&str>>::new());
        for (name, at) in results() {
            let instruction = &function[at];
            if is_always_uniform(instruction) {
                continue;
            }
            let inputs = instruction.inputs();
            if !doubts.follows_its_inputs(instruction, at.block)
                || inputs
                    .iter()
                    .any(|input| doubts.is_doubtful(input, at.block))
            {
                pending.push(name);
            }
            for input in inputs {
                users.entry(input).or_default().push(name);
            }
        }
        while let Some(name) = pending.pop() {
            if doubts.doubtful.insert(name) {
                pending.extend(users.get(name).into_iter().flatten());
            }
        }
        doubts
    }

    /// Whether lanes with the same inputs get the same result, whichever way they came.
    fn follows_its_inputs(&self, instruction: &Instruction, block: usize) -> bool {
        match &instruction.operation {
            // Lanes enter a loop together, and go round together if there is one way back.
            Operation::Phi(phi) => self.flow.as_ref().is_some_and(|flow| {
                let is_header =
                    flow.innermost[block].is_some_and(|index| flow.loops[index].header == block);
                phi.incoming.len() <= 1 + usize::from(is_header)
            }),
            Operation::Load { .. } => self.flow.is_some(),
            Operation::Call(_) => (instruction.called_name()).is_some_and(|name| {
                name.starts_with(INTRINSIC_PREFIX) && !name.starts_with(AMD_INTRINSIC)
            }),
            _ => !["alloca", "atomicrmw", "cmpxchg"].contains(&instruction.opcode()),
        }
    }

    /// For an operand of an instruction in `block`.
    fn is_doubtful(&self, operand: &str, block: usize) -> bool {
        let Some(&home) = self.homes.get(operand) else {
            return operand.starts_with('%') && !self.is_kernel;
        };
        // Lanes may have left a loop in different iterations.
        let has_left =
            |flow: &Flow| flow.innermost[home].is_some_and(|index| !flow.contains(index, block));
        self.doubtful.contains(operand) || self.flow.as_ref().is_some_and(has_left)
    }
}

#[cfg(test)]
mod tests;
