//! Keeps CUDA kernels launchable with as many threads as before, and resident in as many.
//!
//! A block's threads share 65,536 registers, and `ptxas` gives a kernel as many as its launch bounds
//! allow. So it is asked what each kernel takes with counting and without, and a kernel that would
//! lose block sizes is capped. One that would only lose occupancy is squeezed, unless that makes it
//! spill. AMD needs none of this: its back end honours the largest block size by itself.

use super::limits::{BLOCKS_ATTRIBUTE, CAP_ATTRIBUTE, Limit, Usages, limit};
use crate::error::Error;
use crate::ir::{Attributes, Callee, Function, Instruction, Module};
use crate::names::INTRINSIC_PREFIX;
use crate::settings::Settings;
use gpu_pgo_contract::llvm::symbol::COUNTING_FUNCTION;

/// What `__launch_bounds__` and its like become.
const THREADS_ATTRIBUTES: [&str; 2] = ["nvvm.maxntid", "nvvm.reqntid"];
/// Too few instructions to need the first of the caps.
const SMALL_KERNEL: usize = 64;
/// Too few instructions to need more than 80 registers.
const MODEST_KERNEL: usize = 512;
/// The fewest threads in a block that may be squeezed. Smaller blocks are resident more than twice,
/// up to 128 registers.
const LARGE_BLOCK: u32 = 192;

/// Limits the kernels of a finished unit that need it. `usage` measures a finished unit, and
/// `plain_usage` this one without its counting.
pub fn keep_launchable<E: From<Error>>(
    ir: String,
    settings: &Settings,
    mut usage: impl FnMut(&str) -> Result<Usages, E>,
    plain_usage: impl FnOnce() -> Result<Usages, E>,
) -> Result<String, E> {
    let counting = usage(&ir)?;
    let mut module = Module::read(&ir)?;
    let kernels = Vec::from_iter(module.functions().filter_map(|(symbol, kernel)| {
        let attributes = module.attributes(kernel);
        let (threads, now) = (
            most_threads(&attributes),
            counting.get(&*kernel.name).copied(),
        );
        // A relocatable kernel that calls anything is left alone: `nvlink` 12.9 refuses a capped
        // kernel that calls a function with more registers.
        let may_need_limit = is_free_kernel(kernel, &attributes)
            && !(settings.relocatable && calls_code(kernel))
            && limit(threads, None, now).is_some();
        may_need_limit.then(|| (symbol, kernel.name.to_string(), threads, now))
    }));
    if kernels.is_empty() {
        return Ok(ir);
    }
    let plain = plain_usage()?;
    let mut squeezed = Vec::new();
    for (kernel, name, threads, now) in kernels {
        let (attribute, value) = match limit(threads, plain.get(&name).copied(), now) {
            Some(Limit::Cap(cap)) => (CAP_ATTRIBUTE, cap),
            Some(Limit::Squeeze {
                attribute,
                value,
                most_spilled_bytes,
            }) => {
                squeezed.push((kernel, name, attribute, most_spilled_bytes));
                (attribute, value)
            }
            None => continue,
        };
        module.change_attributes(kernel, |all| all.set(attribute, &value.to_string()));
    }
    if !squeezed.is_empty() {
        let after = usage(&module.to_string())?;
        for (kernel, name, attribute, most_spilled_bytes) in squeezed {
            if (after.get(&name)).is_none_or(|found| found.spilled_bytes > most_spilled_bytes) {
                module.change_attributes(kernel, |all| all.remove(attribute));
            }
        }
    }
    Ok(module.to_string())
}

/// The launch bound on the threads of a block.
fn most_threads(kernel: &Attributes) -> Option<u32> {
    let sides = THREADS_ATTRIBUTES
        .iter()
        .find_map(|name| kernel.value(name))?;
    let sides = sides
        .split(',')
        .map(|side| side.trim().parse().unwrap_or(1));
    Some(sides.fold(1, u32::saturating_mul).min(1024))
}

/// Whether it is a kernel whose author has left its registers to `ptxas`.
fn is_free_kernel(function: &Function, attributes: &Attributes) -> bool {
    function.is_kernel()
        && !function.is_declaration()
        && !attributes.has(CAP_ATTRIBUTE)
        && !attributes.has(BLOCKS_ATTRIBUTE)
}

/// Whether any kernel may need a limit. Most units have none, and are spared the runs of `ptxas`.
pub(crate) fn has_large_kernel(module: &Module) -> bool {
    module.functions().any(|(_, function)| {
        let (attributes, size) = (module.attributes(function), function.instructions().count());
        is_free_kernel(function, &attributes)
            && match most_threads(&attributes) {
                Some(threads) => threads >= LARGE_BLOCK && size > MODEST_KERNEL,
                None => size > SMALL_KERNEL || calls_code(function),
            }
    })
}

/// Whether it calls anything but intrinsics, assembly and the counting function.
fn calls_code(function: &Function) -> bool {
    let mut callees = function.instructions().filter_map(Instruction::callee);
    callees.any(|callee| match callee {
        Callee::Global(name) => !name.starts_with(INTRINSIC_PREFIX) && **name != *COUNTING_FUNCTION,
        Callee::Pointer => true,
        Callee::Assembly { .. } => false,
    })
}
