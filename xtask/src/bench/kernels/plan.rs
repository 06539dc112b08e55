//! Which programs are measured in which builds, and where their results lie.

use crate::folders::{entries, workspace};
use anyhow::{Context, Result};
use gpu_pgo_contract::file_name;
use std::path::{Path, PathBuf};

/// The files of `benchmarks/kernels`.
pub const PROGRAMS: [&str; 9] = [
    "linear_algebra",
    "images",
    "simulation",
    "learning",
    "sorting",
    "searching",
    "integers",
    "cub",
    "shapes",
];

pub const BASELINE: &str = "none";
const PGO: &[&str] = &["-fprofile-generate"];
/// CUB lies among the system headers.
const COVERAGE: &[&str] = &[
    "-fprofile-instr-generate",
    "-fcoverage-mapping",
    "-mllvm",
    "-system-headers-coverage",
];

/// Name, the wrapper's options, the compiler's.
pub const BUILDS: [(&str, &[&str], &[&str]); 9] = [
    (BASELINE, &[], &[]),
    ("pgo-wave", &["--counters=wave"], PGO),
    ("pgo-sampled", &["--counters=wave", "--sample=8"], PGO),
    ("pgo-fast", &["--counters=fast"], PGO),
    ("pgo-hit", &["--counters=hit"], PGO),
    ("cov-wave", &["--counters=wave"], COVERAGE),
    ("cov-fast", &["--counters=fast"], COVERAGE),
    ("cov-hit", &["--counters=hit"], COVERAGE),
    ("cov-sampled", &["--counters=fast", "--sample=16"], COVERAGE),
];

pub fn sources() -> PathBuf {
    workspace().join("benchmarks/kernels")
}

pub fn round_folder(results: &Path, program: &str, build: &str, round: &str) -> PathBuf {
    results.join(format!("{program}.{build}/{round}"))
}

pub fn device_profile(folder: &Path) -> Result<PathBuf> {
    let is_a_gpus = |file: &PathBuf| file.file_name().and_then(file_name::split).is_some();
    let file = entries(folder)?.into_iter().find(is_a_gpus);
    file.with_context(|| format!("no device profile in {}", folder.display()))
}
