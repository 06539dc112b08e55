//! Keeps CUDA kernels launchable with as many threads as before.
//!
//! A block's threads share 65,536 registers, and `ptxas` gives a kernel without launch bounds as
//! many as it likes. So it is asked what each kernel takes with counting and without, and a kernel
//! that would lose block sizes is capped. AMD's back end honours the largest block size by itself.

use super::sites;
use crate::llvm::{Kind, Machine, Module, Value};
use crate::plugin::Job;
use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

const CAP_ATTRIBUTE: &str = "nvvm.maxnreg";
const BOUNDS: [&str; 3] = [CAP_ATTRIBUTE, "nvvm.maxntid", "nvvm.reqntid"];
/// The most registers for a thread at each step down in block size, from 1,024 threads.
const CAPS: [u32; 7] = [64, 72, 80, 96, 128, 168, 255];
/// Taking the counting out again does not give quite the code of an uninstrumented build.
const MARGIN: u32 = 8;
/// Too few instructions to need the first of the caps.
const SMALL_KERNEL: usize = 64;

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
        let counting = registers(module.duplicate(), machine, job);
        let mut kernels = module.functions();
        // `nvlink` refuses a capped kernel that calls a function with more registers.
        kernels.retain(|&kernel| {
            is_unbounded_kernel(kernel) && !(job.relocatable && calls_code(kernel))
        });
        let used = |found: &Option<HashMap<String, u32>>, kernel: Value| {
            found.as_ref()?.get(&kernel.name()).copied()
        };
        kernels.retain(|&kernel| used(&counting, kernel).is_none_or(|count| count > CAPS[0]));
        if kernels.is_empty() {
            return Ok(());
        }
        let Self(baseline) = self;
        for function in baseline.functions() {
            let updates = function
                .instructions()
                .filter(|&at| sites::is_update(baseline, at));
            updates
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(Value::erase);
        }
        baseline.run_passes(&format!("default<{}>", job.optimisation), Some(machine))?;
        let plain = registers(baseline, machine, job);
        for kernel in kernels {
            let cap = cap_for(used(&plain, kernel).unwrap_or(0));
            if used(&counting, kernel).is_none_or(|count| count > cap) {
                kernel.set_attribute(CAP_ATTRIBUTE, &cap.to_string());
            }
        }
        Ok(())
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

/// What `ptxas` gives each kernel, or nothing if it cannot be asked.
fn registers(module: Module, machine: Machine, job: &Job) -> Option<HashMap<String, u32>> {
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
        .then(|| read_report(&String::from_utf8_lossy(&output.stderr)))
}

fn read_report(report: &str) -> HashMap<String, u32> {
    let kernels = report.split("Compiling entry function '").skip(1);
    let read = |text: &str| {
        let (name, rest) = text.split_once('\'')?;
        let count = rest.split_once("Used ")?.1.split_once(" registers")?.0;
        Some((name.to_owned(), count.parse().ok()?))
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
                      ptxas info    : Used 70 registers, used 0 barriers\n\
                      ptxas info    : Compiling entry function 'b' for 'sm_90'\n\
                      ptxas info    : Used 8 registers\n";
        assert_eq!(
            read_report(report),
            HashMap::from([("a".into(), 70), ("b".into(), 8)])
        );
    }
}
