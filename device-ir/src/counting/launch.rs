//! Keeps CUDA kernels launchable with as many threads as before.
//!
//! A block's threads share 65,536 registers, and `ptxas` gives a kernel without launch bounds as
//! many as it likes. So it is asked what each kernel takes with counting and without, and a kernel
//! that would lose block sizes is capped. AMD's back end honours the largest block size by itself.
//! A kernel that only just loses full occupancy is capped too, if that costs no spill.

use super::sites;
use crate::llvm::{Kind, Machine, Module, Value};
use crate::plugin::Job;
use std::collections::HashMap;
use std::io::Write;
use std::ops::RangeInclusive;
use std::process::{Command, Stdio};

const CAP_ATTRIBUTE: &str = "nvvm.maxnreg";
const BOUNDS: [&str; 3] = [CAP_ATTRIBUTE, "nvvm.maxntid", "nvvm.reqntid"];
/// The most registers for a thread at each step down in block size, from 1,024 threads.
const CAPS: [u32; 7] = [64, 72, 80, 96, 128, 168, 255];
/// With more, a multiprocessor cannot hold all its warps.
const FULL_OCCUPANCY: u32 = 32;
const JUST_OVER: RangeInclusive<u32> = 33..=38;
/// Taking the counting out again does not give quite the code of an uninstrumented build.
const MARGIN: u32 = 8;
/// Too few instructions to need the first of the caps.
const SMALL_KERNEL: usize = 64;

#[derive(Debug, PartialEq)]
struct Usage {
    registers: u32,
    spills: bool,
}

/// By kernel. Empty if `ptxas` cannot be asked.
type Usages = HashMap<String, Usage>;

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
        let mut kernels = module.functions();
        // `nvlink` refuses a capped kernel that calls a function with more registers.
        kernels.retain(|&kernel| {
            is_unbounded_kernel(kernel) && !(job.relocatable && calls_code(kernel))
        });
        let used = |found: &Usages, kernel: Value| Some(found.get(&kernel.name())?.registers);
        kernels.retain(|&kernel| {
            used(&counting, kernel)
                .is_none_or(|count| count > CAPS[0] || JUST_OVER.contains(&count))
        });
        if kernels.is_empty() {
            return Ok(());
        }
        let plain = usage(self.without_counting(machine, job)?, machine, job);
        let mut squeezed = Vec::new();
        for kernel in kernels {
            let (before, now) = (used(&plain, kernel).unwrap_or(0), used(&counting, kernel));
            let cap = cap_for(before);
            if now.is_none_or(|count| count > cap) {
                kernel.set_attribute(CAP_ATTRIBUTE, &cap.to_string());
            } else if before <= FULL_OCCUPANCY
                && now.is_some_and(|count| JUST_OVER.contains(&count))
            {
                kernel.set_attribute(CAP_ATTRIBUTE, &FULL_OCCUPANCY.to_string());
                squeezed.push(kernel);
            }
        }
        if !squeezed.is_empty() {
            // A spill can cost far more than the warps gain.
            let after = usage(module.duplicate(), machine, job);
            squeezed.retain(|kernel| after.get(&kernel.name()).is_none_or(|found| found.spills));
            squeezed
                .iter()
                .for_each(|kernel| kernel.remove_attribute(CAP_ATTRIBUTE));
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

fn is_unbounded_kernel(function: Value) -> bool {
    function.is_kernel()
        && !function.is_declaration()
        && BOUNDS
            .iter()
            .all(|bound| function.attribute(bound).is_none())
}

fn is_at_risk(function: Value) -> bool {
    is_unbounded_kernel(function)
        && (function.instructions().count() > SMALL_KERNEL || calls_code(function))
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

fn usage(module: Module, machine: Machine, job: &Job) -> Usages {
    read_report(&report(module, machine, job).unwrap_or_default())
}

fn report(module: Module, machine: Machine, job: &Job) -> Option<String> {
    crate::cuda::gather(module, job).ok()?;
    let assembly = module.into_assembly(machine).ok()?;
    let level = if job.optimisation == "O0" {
        "-O0"
    } else {
        "-O3"
    };
    let mut ptxas = Command::new(job.cuda_root.as_ref()?.join("bin/ptxas"))
        .args([
            "-v",
            level,
            "-arch",
            &job.processor,
            "-o",
            "/dev/null",
            "/dev/stdin",
        ])
        .args(job.relocatable.then_some("-c"))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .ok()?;
    let written = ptxas.stdin.take()?.write_all(&assembly);
    let output = ptxas.wait_with_output().ok()?;
    (written.is_ok() && output.status.success())
        .then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn read_report(report: &str) -> Usages {
    let kernels = report.split("Compiling entry function '").skip(1);
    let read = |text: &str| {
        let (name, rest) = text.split_once('\'')?;
        let (frame, used) = rest.split_once("Used ")?;
        let usage = Usage {
            registers: used.split_once(" registers")?.0.parse().ok()?,
            spills: !frame.contains(" 0 bytes spill stores"),
        };
        Some((name.to_owned(), usage))
    };
    kernels.filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_never_costs_a_block_size() {
        // Each quarter of a multiprocessor has 16,384 registers, given out 8 a thread at a time.
        let most_threads =
            |registers: u32| (16384 / (32 * registers.next_multiple_of(8)) * 4 * 32).min(1024);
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
    fn reads_ptxas() {
        let report = "ptxas info    : Compiling entry function 'a' for 'sm_90'\n\
                      24 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads\n\
                      ptxas info    : Used 70 registers, used 0 barriers\n\
                      ptxas info    : Compiling entry function 'b' for 'sm_90'\n\
                      0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n\
                      ptxas info    : Used 8 registers\n";
        let usage = |registers, spills| Usage { registers, spills };
        assert_eq!(
            read_report(report),
            HashMap::from([("a".into(), usage(70, true)), ("b".into(), usage(8, false))])
        );
    }
}
