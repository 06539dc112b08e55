//! Keeps CUDA kernels launchable with as many threads as before, and resident in as many.
//!
//! A block's threads share 65,536 registers, and `ptxas` gives a kernel as many as its launch bounds
//! allow. So it is asked what each kernel takes with counting and without, and a kernel that would
//! lose block sizes is capped. AMD's back end honours the largest block size by itself. A kernel that
//! would only lose occupancy is squeezed, unless that makes it spill.

use crate::ir::{Attributes, Callee, Function, Instruction, Module};
use crate::names::INTRINSIC_PREFIX;
use crate::{Error, Settings};
use gpu_pgo_contract::llvm::symbol::COUNTING_FUNCTION;
use std::collections::HashMap;
use std::ops::RangeInclusive;

const CAP_ATTRIBUTE: &str = "nvvm.maxnreg";
const BLOCKS_ATTRIBUTE: &str = "nvvm.minctasm";
const THREADS_ATTRIBUTES: [&str; 2] = ["nvvm.maxntid", "nvvm.reqntid"];
/// The most registers for a thread at each step down in block size, from 1,024 threads.
const CAPS: [u32; 7] = [64, 72, 80, 96, 128, 168, 255];
/// With more, a multiprocessor cannot hold all its warps.
const FULL_OCCUPANCY: u32 = 32;
const JUST_OVER: RangeInclusive<u32> = 33..=38;
/// Taking the counting out again does not give quite the code of an uninstrumented build.
const MARGIN: u32 = 8;
/// Too few instructions to need the first of the caps.
const SMALL_KERNEL: usize = 64;
/// Too few instructions to need more than 80 registers.
const MODEST_KERNEL: usize = 512;
/// Smaller blocks are resident more than twice, up to 128 registers.
const LARGE_BLOCK: u32 = 192;
/// With no more resident blocks than this, one more is worth a small spill.
const FEW_BLOCKS: u32 = 2;
const SMALL_SPILL_BYTES: u32 = 32;

#[derive(Debug, PartialEq)]
enum Limit {
    /// The kernel might not launch otherwise.
    Cap(u32),
    /// Only for speed, so it is taken off again if it spills more than this.
    Squeeze {
        attribute: &'static str,
        value: u32,
        most_spilled_bytes: u32,
    },
}

/// What `ptxas` gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub registers: u32,
    pub spilled_bytes: u32,
}

/// By kernel. Empty if `ptxas` cannot be asked.
pub type Usages = HashMap<String, Usage>;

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
        // `nvlink` refuses a capped kernel that calls a function with more registers.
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

/// For a kernel with this bound on its threads. Where its `plain` usage is unknown, the worst is assumed.
fn limit(threads: Option<u32>, plain: Option<Usage>, now: Option<Usage>) -> Option<Limit> {
    let Usage {
        registers,
        spilled_bytes,
    } = plain.unwrap_or(Usage {
        registers: 1,
        spilled_bytes: 0,
    });
    let now = now.map(|usage| usage.registers);
    if let Some(threads) = threads {
        let blocks = resident_blocks(now?, threads);
        return (blocks <= FEW_BLOCKS && blocks < resident_blocks(registers, threads)).then_some(
            Limit::Squeeze {
                attribute: BLOCKS_ATTRIBUTE,
                value: blocks + 1,
                most_spilled_bytes: spilled_bytes + SMALL_SPILL_BYTES,
            },
        );
    }
    let cap = cap_for(registers);
    if now.is_none_or(|count| count > cap) {
        return Some(Limit::Cap(cap));
    }
    (registers <= FULL_OCCUPANCY && JUST_OVER.contains(&now?)).then_some(Limit::Squeeze {
        attribute: CAP_ATTRIBUTE,
        value: FULL_OCCUPANCY,
        most_spilled_bytes: 0,
    })
}

/// Each quarter of a multiprocessor has 16,384 registers, given out 8 a thread at a time.
fn resident_threads(registers: u32) -> u32 {
    16384 / (32 * registers.next_multiple_of(8).max(FULL_OCCUPANCY)) * 4 * 32
}

fn resident_blocks(registers: u32, threads: u32) -> u32 {
    resident_threads(registers) / threads.max(1).next_multiple_of(32)
}

fn most_threads(kernel: &Attributes) -> Option<u32> {
    let sides = THREADS_ATTRIBUTES
        .iter()
        .find_map(|name| kernel.value(name))?;
    let sides = sides
        .split(',')
        .map(|side| side.trim().parse().unwrap_or(1));
    Some(sides.fold(1, u32::saturating_mul).min(1024))
}

/// Whether its author has left its registers to `ptxas`.
fn is_free_kernel(function: &Function, attributes: &Attributes) -> bool {
    function.is_kernel()
        && !function.is_declaration()
        && !attributes.has(CAP_ATTRIBUTE)
        && !attributes.has(BLOCKS_ATTRIBUTE)
}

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

fn calls_code(function: &Function) -> bool {
    let mut callees = function.instructions().filter_map(Instruction::callee);
    callees.any(|callee| match callee {
        Callee::Global(name) => !name.starts_with(INTRINSIC_PREFIX) && **name != *COUNTING_FUNCTION,
        Callee::Pointer => true,
        Callee::Assembly { .. } => false,
    })
}

fn cap_for(plain_registers: u32) -> u32 {
    let fitting = CAPS.into_iter().find(|cap| cap + MARGIN >= plain_registers);
    fitting.unwrap_or(CAPS[CAPS.len() - 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_never_costs_a_block_size() {
        let most_threads = |registers: u32| resident_threads(registers).min(1024);
        for plain in 1..=255 {
            assert!(
                most_threads(cap_for(plain)) >= most_threads(plain.saturating_sub(MARGIN).max(1))
            );
        }
        assert_eq!(
            [cap_for(30), cap_for(72), cap_for(73), cap_for(120)],
            [64, 64, 72, 128]
        );
    }

    #[test]
    fn only_a_kernel_that_loses_something_is_limited() {
        let limit = |threads, plain, now| {
            let usage = |registers| {
                Some(Usage {
                    registers,
                    spilled_bytes: 4,
                })
            };
            limit(threads, usage(plain), usage(now))
        };
        let squeeze = |attribute, value, most_spilled_bytes| {
            Some(Limit::Squeeze {
                attribute,
                value,
                most_spilled_bytes,
            })
        };
        assert_eq!(limit(None, 60, 70), Some(Limit::Cap(64)));
        assert_eq!(limit(None, 30, 36), squeeze(CAP_ATTRIBUTE, 32, 0));
        assert_eq!([limit(None, 30, 48), limit(None, 34, 36)], [None, None]);
        // 384 threads fit twice with 80 registers each, and once with 81 to 168.
        assert_eq!(limit(Some(384), 80, 110), squeeze(BLOCKS_ATTRIBUTE, 2, 36));
        assert_eq!(
            [limit(Some(384), 81, 160), limit(Some(128), 48, 64)],
            [None, None]
        );
    }
}
