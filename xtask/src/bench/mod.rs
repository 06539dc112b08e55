//! `cargo xtask bench`: the benchmarks. Those that compare give a ratio of things measured in one run.

mod compile;
mod host;
mod kernels;
mod pgo;
mod report;
mod spills;
mod wrapper;

use crate::choice::{self, Choice};
use crate::process;
use anyhow::Result;

const PROFRAW: &str = "gpu-pgo-profraw";
const ISA: &str = "gpu-pgo-isa";

#[derive(clap::Subcommand)]
pub enum Benchmark {
    /// What the runtime costs on the host, beside LLVM's profile_rocm
    Host,
    /// What a profile gains, on the emulator or on this machine's NVIDIA GPU
    Pgo(pgo::Options),
    /// What `gpu-pgo cc` adds to a compile
    Wrapper(choice::Options),
    /// The time and memory of a report on 60 binaries, and on 600
    Report,
    /// Reading, merging and writing raw profiles
    Profraw(Criterion),
    /// The speed of the emulator's interpreter
    Isa(Criterion),
    /// What each counter mode costs on the emulator's AMD GPUs: instructions, atomics, registers, spills
    Amd,
    /// How many of rocPRIM's and rocRAND's kernels spill registers only when they are counted
    Spills(choice::Options),
    /// What each counter mode costs a compile: time, peak memory and code size
    Compile {
        /// Only the units with this in their names, such as loops
        name: Option<String>,
    },
    /// What each counter mode costs on an NVIDIA GPU; with no step, all of it on this machine's
    Kernels {
        #[command(subcommand)]
        step: Option<kernels::Step>,
    },
}

#[derive(clap::Args, Default)]
pub struct Criterion {
    /// For criterion: a filter, `--test`, `--save-baseline NAME` and so on
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Criterion {
    fn run(self, package: &str) -> Result<()> {
        let every_bench = ["--package", package, "--bench", "*", "--"];
        process::run(
            process::cargo("bench")
                .args(every_bench)
                .args(self.arguments),
        )
    }
}

/// It lies beside the test that holds CI to its figures.
fn amd() -> Result<()> {
    let mut cargo = process::cargo("test");
    cargo.args(["--package=gpu-pgo-tests-host", "--test=counters", "--"]);
    process::run(cargo.args(["--ignored", "--nocapture", "--exact", "cost::tables"]))
}

pub fn run(benchmark: Option<Benchmark>) -> Result<()> {
    match benchmark {
        Some(Benchmark::Host) => host::run(),
        Some(Benchmark::Pgo(options)) => pgo::run(options),
        Some(Benchmark::Wrapper(options)) => wrapper::run(options.choice()),
        Some(Benchmark::Report) => report::run(),
        Some(Benchmark::Profraw(criterion)) => criterion.run(PROFRAW),
        Some(Benchmark::Isa(criterion)) => criterion.run(ISA),
        Some(Benchmark::Amd) => amd(),
        Some(Benchmark::Spills(options)) => spills::run(options.choice()),
        Some(Benchmark::Compile { name }) => compile::run(&name.unwrap_or_default()),
        Some(Benchmark::Kernels { step }) => kernels::run(step),
        None => {
            host::run()?;
            wrapper::run(Choice::default())?;
            report::run()?;
            amd()?;
            spills::run(Choice::default())?;
            compile::run("")?;
            Criterion::default().run(PROFRAW)?;
            Criterion::default().run(ISA)
        }
    }
}
