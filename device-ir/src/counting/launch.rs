//! Keeps CUDA kernels launchable with as many threads as before, and resident in as many.
//!
//! A block's threads share 65,536 registers, and `ptxas` gives a kernel as many as its launch bounds
//! allow. So it is asked what each kernel takes with counting and without, and a kernel that would
//! lose block sizes is capped. AMD's back end honours the largest block size by itself. A kernel that
//! would only lose occupancy is squeezed, unless that makes it spill.

use super::ptxas::{Usage, usage};
use super::sites;
use crate::llvm::{Kind, Machine, Module, Value};
use crate::plugin::Job;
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

/// The unit without its counting, kept in case a kernel turns out large.
pub(super) struct Baseline(Module);

impl Baseline {
    pub(super) fn of(module: Module) -> Option<Self> {
        let mut functions = module.functions().into_iter();
        functions.any(is_at_risk).then(|| Self(module.duplicate()))
    }

    pub(super) fn cap_registers(
        self,
        module: Module,
        machine: Machine,
        job: &Job,
    ) -> Result<(), String> {
        let counting = usage(module.duplicate(), machine, job);
        let now = |kernel: Value| counting.get(&kernel.name()).copied();
        let mut kernels = module.functions();
        // `nvlink` refuses a capped kernel that calls a function with more registers.
        kernels.retain(|&kernel| {
            is_free_kernel(kernel)
                && !(job.relocatable && calls_code(kernel))
                && limit(most_threads(kernel), None, now(kernel)).is_some()
        });
        if kernels.is_empty() {
            return Ok(());
        }
        let plain = usage(self.without_counting(machine, job)?, machine, job);
        let mut squeezed = Vec::new();
        for kernel in kernels {
            match limit(
                most_threads(kernel),
                plain.get(&kernel.name()).copied(),
                now(kernel),
            ) {
                Some(Limit::Cap(cap)) => kernel.set_attribute(CAP_ATTRIBUTE, &cap.to_string()),
                Some(Limit::Squeeze {
                    attribute,
                    value,
                    most_spilled_bytes,
                }) => {
                    kernel.set_attribute(attribute, &value.to_string());
                    squeezed.push((kernel, attribute, most_spilled_bytes));
                }
                None => {}
            }
        }
        if !squeezed.is_empty() {
            let after = usage(module.duplicate(), machine, job);
            for (kernel, attribute, most_spilled_bytes) in squeezed {
                if after
                    .get(&kernel.name())
                    .is_none_or(|found| found.spilled_bytes > most_spilled_bytes)
                {
                    kernel.remove_attribute(attribute);
                }
            }
        }
        Ok(())
    }

    fn without_counting(self, machine: Machine, job: &Job) -> Result<Module, String> {
        let Self(baseline) = self;
        for function in baseline.functions() {
            let mut updates: Vec<_> = function.instructions().collect();
            updates.retain(|&at| sites::is_update(baseline, at));
            updates.into_iter().for_each(Value::erase);
        }
        baseline.run_passes(&format!("default<{}>", job.optimisation), Some(machine))?;
        Ok(baseline)
    }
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

fn most_threads(kernel: Value) -> Option<u32> {
    let sides = THREADS_ATTRIBUTES
        .iter()
        .find_map(|name| kernel.attribute(name))?;
    let sides = sides
        .split(',')
        .map(|side| side.trim().parse().unwrap_or(1));
    Some(sides.fold(1, u32::saturating_mul).min(1024))
}

/// Whether its author has left its registers to `ptxas`.
fn is_free_kernel(function: Value) -> bool {
    function.is_kernel()
        && !function.is_declaration()
        && [CAP_ATTRIBUTE, BLOCKS_ATTRIBUTE]
            .iter()
            .all(|name| function.attribute(name).is_none())
}

fn is_at_risk(function: Value) -> bool {
    let size = || function.instructions().count();
    is_free_kernel(function)
        && match most_threads(function) {
            Some(threads) => threads >= LARGE_BLOCK && size() > MODEST_KERNEL,
            None => size() > SMALL_KERNEL || calls_code(function),
        }
}

fn calls_code(function: Value) -> bool {
    let mut callees = function.instructions().filter_map(Value::callee);
    callees.any(|callee| {
        let name = callee.name();
        callee.kind() != Kind::Assembly
            && !name.starts_with("llvm.")
            && name != sites::COUNTING_FUNCTION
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
