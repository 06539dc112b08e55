//! Asks `ptxas` what each kernel of a unit would take.

use crate::llvm::{Machine, Module};
use crate::plugin::Job;
use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Usage {
    pub(super) registers: u32,
    pub(super) spilled_bytes: u32,
}

/// By kernel. Empty if `ptxas` cannot be asked.
pub(super) type Usages = HashMap<String, Usage>;

pub(super) fn usage(module: Module, machine: Machine, job: &Job) -> Usages {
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
            spilled_bytes: (frame
                .split_once(" bytes spill stores")?
                .0
                .rsplit(' ')
                .next()?
                .parse())
            .ok()?,
        };
        Some((name.to_owned(), usage))
    };
    kernels.filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_ptxas() {
        let report = "ptxas info    : Compiling entry function 'a' for 'sm_90'\n\
                      24 bytes stack frame, 20 bytes spill stores, 20 bytes spill loads\n\
                      ptxas info    : Used 70 registers, used 0 barriers\n\
                      ptxas info    : Compiling entry function 'b' for 'sm_90'\n\
                      0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n\
                      ptxas info    : Used 8 registers\n";
        let usage = |registers, spilled_bytes| Usage {
            registers,
            spilled_bytes,
        };
        assert_eq!(
            read_report(report),
            HashMap::from([("a".into(), usage(70, 20)), ("b".into(), usage(8, 0))])
        );
    }
}
