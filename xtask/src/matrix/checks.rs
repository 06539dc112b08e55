//! The tests that are run for a row. Each takes its toolchain and GPU from the environment.

use super::rows::Row;
use crate::process;
use crate::setup::rocm::Release;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
pub enum Depth {
    Short,
    Usual,
    Full,
}

impl Depth {
    fn random_kernels(self) -> &'static str {
        match self {
            Self::Short => "12",
            Self::Usual => "24",
            Self::Full => "132",
        }
    }
}

pub struct Check {
    /// In the table.
    pub name: &'static str,
    /// A test program of `tests-host`, and a test in it.
    program: &'static str,
    test: &'static str,
    least_depth: Depth,
}

const fn check(
    name: &'static str,
    program: &'static str,
    test: &'static str,
    least_depth: Depth,
) -> Check {
    Check {
        name,
        program,
        test,
        least_depth,
    }
}

const OPENCL: &str = "OpenCL";
const RANDOM: &str = "random kernels";

pub const CHECKS: [Check; 12] = [
    check("`fast`", "compilers", "chosen::fast", Depth::Short),
    check("`hit`", "compilers", "chosen::hit", Depth::Short),
    check("`wave`", "compilers", "chosen::wave", Depth::Short),
    check("`--sample`", "compilers", "chosen::sample", Depth::Short),
    check("`-fgpu-rdc`", "compilers", "chosen::rdc", Depth::Short),
    check("PGO", "compilers", "chosen::pgo", Depth::Short),
    check(RANDOM, "counters", "random::chosen", Depth::Short),
    check("`tests-gpu`", "gpu_suite", "chosen", Depth::Usual),
    check("rocPRIM", "rocprim", "chosen", Depth::Usual),
    check(OPENCL, "opencl", "chosen_opencl", Depth::Usual),
    check("hipRTC", "opencl", "chosen_hiprtc", Depth::Usual),
    check(
        "random kernels through hipRTC",
        "counters",
        "random::chosen_through_hiprtc",
        Depth::Full,
    ),
];

impl Check {
    /// It shows that a user has a feature. The others put the features to harder use.
    pub fn is_feature(&self) -> bool {
        self.program == "compilers"
    }

    pub fn applies(&self, row: &Row, depth: Depth) -> bool {
        // conda-forge's 6.3 has no OpenCL runtime.
        depth >= self.least_depth && (self.name != OPENCL || row.rocm != Release::V6_3)
    }

    /// Its name in the table, with its size where the depth decides that.
    pub fn title(&self, depth: Depth) -> String {
        match self.name.starts_with(RANDOM) {
            true => format!("{} {}", depth.random_kernels(), self.name),
            false => self.name.to_owned(),
        }
    }

    /// Whether it passes. It is an error if the test could not be run at all.
    pub fn passes(&self, row: &Row, gpu: &str, depth: Depth, logs: &Path) -> Result<bool> {
        let Self { program, test, .. } = self;
        let output = process::cargo("test")
            .args(["--package", "gpu-pgo-tests-host"])
            .args(["--test", program, "--", test])
            .args(["--exact", "--ignored", "--show-output"])
            .env("GPU_PGO_TEST_ENV", row.options())
            .env("GPU_PGO_TEST_GPU", gpu)
            .env("GPU_PGO_TEST_KERNELS", depth.random_kernels())
            .output()
            .context("cannot start cargo")?;
        let name = format!("{}-{gpu}-{program}-{test}.log", row.compiler.name());
        let log = logs.join(name.replace("::", "-"));
        fs::write(&log, [&*output.stderr, &output.stdout].concat())?;
        let report = String::from_utf8_lossy(&output.stdout);
        ensure!(
            report.contains("running 1 test\n"),
            "the test {test} of {program} did not run; see {}",
            log.display()
        );
        if !output.status.success() {
            eprintln!("  {} FAILS on {gpu}; see {}", self.name, log.display());
        }
        Ok(output.status.success())
    }
}
