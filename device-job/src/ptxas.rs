//! Asks `ptxas` what each kernel of a unit would take.

use std::path::Path;
use std::process::Command;

use gpu_pgo_device_ir::{Settings, Usage, Usages};
use gpu_pgo_toolchain::job::Job;
use gpu_pgo_toolchain::process;

/// Empty if `ptxas` cannot be asked.
pub(crate) fn usage(job: &Job, ptx: &Path, settings: &Settings) -> Usages {
    read_report(&report(job, ptx, settings).unwrap_or_default())
}

fn report(job: &Job, ptx: &Path, settings: &Settings) -> Option<String> {
    // The job links `nvvm/libdevice/libdevice.10.bc` under the toolkit's root.
    let libraries = job.values_of("-mlink-builtin-bitcode").map(Path::new);
    let mut folders = libraries.filter_map(Path::parent);
    let root = folders
        .find(|folder| folder.ends_with("nvvm/libdevice"))?
        .ancestors()
        .nth(2)?;
    let level = if settings.is_optimised { "-O3" } else { "-O0" };
    let mut ptxas = Command::new(root.join("bin/ptxas"));
    ptxas.args(["-v", level, "-arch", &settings.processor, "-o", "/dev/null"]);
    let output =
        process::capture(ptxas.args(settings.relocatable.then_some("-c")).arg(ptx)).ok()?;
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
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
            Usages::from([("a".into(), usage(70, 20)), ("b".into(), usage(8, 0))])
        );
    }
}
