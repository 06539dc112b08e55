//! Builds a small kernel, runs it and checks its counts, with the commands that a user would type.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_contract::variables;
use gpu_pgo_report::files::scratch_directory;
use gpu_pgo_report::model::Side;
use gpu_pgo_report::text::{a_few, counted};
use gpu_pgo_toolchain::process;

use super::findings::Findings;
use super::gpus::{self, Gpu};
use crate::emulate;

/// 2,048 lanes in 16 blocks. One in 8 takes the branch, and every 4 lanes loop 0 + 1 + 2 + 3 times.
const SOURCE: &str = include_str!("self_test.hip");

struct Trial<'a> {
    compiler: &'a OsStr,
    flags: &'a [OsString],
    architectures: Vec<&'a Side>,
    /// The machine has no GPU, so the test brings its own.
    emulates: bool,
    gpu_pgo: PathBuf,
    directory: &'a Path,
}

/// What went wrong, and what to do about it.
type Fault = (anyhow::Error, &'static str);

pub fn check(
    compiler: &OsStr,
    flags: &[OsString],
    gpus: &[Gpu],
    findings: &mut Findings,
) -> Result<()> {
    let stand_in = Side::of_target(&emulate::Gpus::default().to_string());
    let mut visible: BTreeSet<_> = gpus
        .iter()
        .filter(|gpu| gpu.hidden_by.is_none())
        .map(|gpu| &gpu.architecture)
        .collect();
    if gpus.is_empty() {
        visible.insert(&stand_in);
    } else if visible.is_empty() {
        findings.note("skipped, as no GPU is visible");
    }
    let (nvidia, amd): (Vec<_>, Vec<_>) = visible.into_iter().partition(|side| side.is_cuda());
    for architectures in [amd, nvidia]
        .into_iter()
        .filter(|architectures| !architectures.is_empty())
    {
        let scratch = scratch_directory()?;
        let gpu_pgo = std::env::current_exe().context("cannot find this program")?;
        let trial = Trial {
            compiler,
            flags,
            architectures,
            emulates: gpus.is_empty(),
            gpu_pgo,
            directory: scratch.path(),
        };
        std::fs::write(trial.file("self_test.hip"), SOURCE)?;
        if let Err((cause, fix)) = trial.carry_out(findings) {
            let kept = scratch.keep();
            findings.problem(
                format_args!("{cause:#}\nThe files are in {}", kept.display()),
                fix,
            );
        }
    }
    Ok(())
}

impl Trial<'_> {
    fn file(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    fn is_cuda(&self) -> bool {
        self.architectures[0].is_cuda()
    }

    fn carry_out(&self, findings: &Findings) -> Result<(), Fault> {
        self.build().map_err(|cause| {
            (cause, "install HIP's or CUDA's development files, or give their place: gpu-pgo doctor -- --rocm-path=DIR")
        })?;
        findings.ok(format_args!(
            "built a kernel for {}",
            a_few(&self.architectures)
        ));
        let gpus = self.run().map_err(|cause| {
            (cause, "check the libraries and GPUs above; a program built without gpu-pgo has to run here too")
        })?;
        let is_emulated = !self.is_cuda() && (self.emulates || gpus::are_emulated());
        findings.ok(format_args!(
            "ran it on {}",
            counted(
                gpus,
                if is_emulated {
                    "emulated GPU"
                } else {
                    "real GPU"
                }
            )
        ));
        let counts = self.compare(gpus as u64).map_err(|cause| {
            (cause, "run the program there with LLVM_PROFILE_VERBOSE=1, and report a bug with that output and this one")
        })?;
        findings.ok(format_args!("its counts are exact: {}", a_few(counts)));
        Ok(())
    }

    fn build(&self) -> Result<()> {
        let mut command = Command::new(&self.gpu_pgo);
        command
            .arg("cc")
            .arg(self.compiler)
            .args(["-x", if self.is_cuda() { "cuda" } else { "hip" }]);
        command.args(
            self.architectures
                .iter()
                .map(|side| format!("--offload-arch={side}")),
        );
        command.args(["-O1", "-fprofile-instr-generate", "-fcoverage-mapping"]);
        command
            .arg(self.file("self_test.hip"))
            .arg("-o")
            .arg(self.file("self_test"))
            .args(self.flags);
        if self.is_cuda() {
            let toolkit = ["CUDA_PATH", "CUDA_HOME"]
                .into_iter()
                .find_map(std::env::var_os);
            let libraries = std::env::var_os("CUDA_LIB_PATH").map(PathBuf::from);
            command.arg("-L").arg(libraries.unwrap_or_else(|| {
                Path::new(&toolkit.unwrap_or("/usr/local/cuda".into())).join("lib64")
            }));
            command.args(["-lcudart_static", "-ldl", "-lrt", "-pthread"]);
        } else {
            command.arg("-frtlib-add-rpath");
        }
        // The expected counts are those of an exact build.
        process::capture(
            command
                .env_remove(variables::COUNTERS)
                .env_remove(variables::SAMPLE),
        )
        .map(drop)
    }

    /// Returns how many GPUs ran the kernel.
    fn run(&self) -> Result<usize> {
        let mut command = Command::new(&self.gpu_pgo);
        command
            .args(["run", "--profiles"])
            .arg(self.file("profiles"));
        if self.emulates {
            command.args(["--emulate", self.architectures[0].name()]);
        }
        let output = process::capture(command.arg("--").arg(self.file("self_test")))?;
        let last_line = String::from_utf8_lossy(&output.stdout)
            .lines()
            .last()
            .and_then(|line| line.parse().ok());
        last_line
            .filter(|&gpus| gpus > 0)
            .context("the program found no GPU")
    }

    fn compare(&self, gpus: u64) -> Result<Vec<u64>> {
        let mut command = Command::new(&self.gpu_pgo);
        command.args([
            "report",
            "--side",
            "device",
            "--include",
            "self_test",
            "--lcov",
            "-",
            "--profiles",
        ]);
        let report = process::capture(
            command
                .arg(self.file("profiles"))
                .arg(self.file("self_test")),
        )?
        .stdout;
        let report = String::from_utf8_lossy(&report);
        let expectations = (1..).zip(SOURCE.lines()).filter_map(|(line, text)| {
            Some((
                line,
                text.split_once("// runs ")?.1.parse::<u64>().ok()? * gpus,
            ))
        });
        let compare = |(line, expected): (u32, u64)| {
            let counted = report
                .lines()
                .find_map(|entry| entry.strip_prefix(&format!("DA:{line},")))
                .unwrap_or("0");
            anyhow::ensure!(
                counted == expected.to_string(),
                "line {line} ran {expected} times, and the report says {counted}"
            );
            Ok(expected)
        };
        expectations.map(compare).collect()
    }
}
