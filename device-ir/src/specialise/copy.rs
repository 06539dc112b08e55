//! Makes a kernel's copy, as a kernel of its own that the optimiser can work on alone.

use super::flow::Flow;
use super::loops::{self, STAYS_ROLLED};
use super::plan::Plan;
use super::reads::{Meaning, Read};
use super::unit::Unit;
use crate::error::Error;
use crate::ir::{Body, Function, Instruction, Module, Type};
use crate::launch::{AXES, place_intrinsics};
use gpu_pgo_contract::vendor::Vendor;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

/// Stands for [`STAYS_ROLLED`] while a copy is optimised.
const WAS_ROLLED: &str = "gpu_pgo.loop.was_rolled";

/// A read that the copy has a constant for, and that constant's bits.
pub(super) type Test = (Read, u128);

pub(super) struct Copy {
    pub(super) name: String,
    pub(super) tests: Vec<Test>,
}

/// Keeps the optimiser off every function, so that each stays the code of a plain build.
pub(super) fn freeze(module: &mut Module) {
    for function in module.definitions() {
        module.change_attributes(function, |attributes| {
            for opposite in ["alwaysinline", "minsize", "optdebug", "optsize"] {
                attributes.remove(opposite);
            }
            attributes.add("noinline");
            attributes.add("optnone");
        });
    }
}

/// Reads the optimised unit, and undoes what was only for the optimiser.
pub(super) fn thaw(optimised: &str, plain: &Module) -> Result<Module, Error> {
    let mut module = Module::read(&optimised.replace(WAS_ROLLED, STAYS_ROLLED))?;
    for function in module.definitions() {
        if let Some((_, before)) = plain.function_named(&module.function(function).name) {
            module.change_attributes(function, |now| *now = plain.attributes(before));
        }
    }
    Ok(module)
}

/// Adds the copy to `module`, which is the `plain` unit, frozen. `None` if the kernel has a cycle with
/// two entries.
pub(super) fn add(
    module: &mut Module,
    plain: &Unit,
    plan: &Plan,
    name: String,
) -> Result<Option<Copy>, Error> {
    let Some((_, kernel)) = plain.module.function_named(&plan.name) else {
        return Ok(None);
    };
    let Some(flow) = Flow::of(kernel, &plan.sources, plain)? else {
        return Ok(None);
    };
    let folded = (flow.reads.iter()).filter(|(_, read)| read.sources & !plan.chosen == 0);
    let (mut constants, mut tests) = (HashMap::new(), Vec::new());
    for (name, read) in folded {
        let bits = read.value(&plan.sources, &plan.values);
        constants.insert(&**name, constant(read, bits));
        tests.push((read.clone(), bits));
    }
    tests.sort_by_key(|(read, _)| (read.how.clone(), read.ty.to_string()));
    tests.dedup_by_key(|(read, _)| (read.how.clone(), read.bits));

    let mut latches = Vec::new();
    for index in 0..flow.cfg.loops.len() {
        // With constant bounds, the optimiser may finish the unrolling that it had to leave at a few rounds.
        let may_unroll = loops::stays_rolled(&flow, index, &plain.nodes)
            && loops::ended_by(&flow, index) & plan.chosen != 0;
        let property = match plan.long_loops.iter().find(|long| long.index == index) {
            Some(long) => format!("!\"llvm.loop.unroll.count\", i32 {}", long.rounds_at_once),
            None if may_unroll => format!("!\"{WAS_ROLLED}\""),
            None => continue,
        };
        let node = module.add_loop_node(&property);
        latches.extend(
            loops::latches(&flow, index)
                .into_iter()
                .map(|latch| (latch, node)),
        );
    }
    let changed = |at: &Instruction| {
        let is_hot = |callee| plan.folding.inlined.iter().any(|hot| hot == callee);
        match latches.iter().find(|(latch, _)| std::ptr::eq(*latch, at)) {
            Some(&(_, node)) => Some(at.with_loop_node(node)),
            None if at.called_name().is_some_and(is_hot) => at.with_call_attribute("alwaysinline"),
            None => None,
        }
    };
    let Body {
        entry,
        variables,
        blocks,
        ..
    } = kernel.body("copy.", &constants, changed);
    let facts = facts(module, kernel, &tests, plain.vendor)?;
    let code = format!("gpu_pgo.start:\n{variables}{facts}  br label {entry}\n{blocks}");
    module.define(&kernel.header_of_twin(&name)?, &code)?;
    Ok(Some(Copy { name, tests }))
}

fn constant(read: &Read, bits: u128) -> String {
    match read.ty {
        Type::Int(_) => bits.to_string(),
        ref ty => format!("bitcast (i{} {bits} to {ty})", read.bits),
    }
}

/// Tells the optimiser that a thread's place is within the sizes that are tested.
fn facts(
    module: &mut Module,
    kernel: &Function,
    tests: &[Test],
    vendor: Vendor,
) -> Result<String, Error> {
    let [thread_id, block_id] = place_intrinsics(vendor);
    let bounds = BTreeSet::from_iter(tests.iter().filter_map(|(read, size)| match read.meaning {
        Meaning::Block(axis) => Some((format!("{thread_id}{}", AXES[axis]), *size)),
        Meaning::Grid(axis) => Some((format!("{block_id}{}", AXES[axis]), *size)),
        _ => None,
    }));
    let mut code = String::new();
    for (number, (intrinsic, size)) in bounds.into_iter().enumerate() {
        // AMD's back end has been promised that the kernel asks for no other.
        if (kernel.instructions()).any(|at| at.called_name() == Some(&intrinsic)) {
            module.declare("void @llvm.assume(i1)")?;
            let place = format!("%gpu_pgo.place.{number}");
            _ = writeln!(code, "  {place} = call i32 @{intrinsic}()");
            _ = writeln!(code, "  {place}.is_inside = icmp ult i32 {place}, {size}");
            _ = writeln!(code, "  call void @llvm.assume(i1 {place}.is_inside)");
        }
    }
    Ok(code)
}
