//! `gpu-pgo report`: one report of host and device code.

mod changes;
mod filters;
mod outputs;
mod thresholds;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpu_pgo_report::measure::{self, Input, Request};
use gpu_pgo_toolchain::process;

use self::changes::Changes;
use self::filters::Filters;
use self::outputs::Outputs;
use self::thresholds::Thresholds;
use crate::jit;
use crate::options::{LlvmBin, Profiles};

#[derive(clap::Args)]
pub struct Arguments {
    /// The executables, shared libraries and code objects to report on
    #[arg(value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    #[command(flatten)]
    profiles: Profiles,
    #[command(flatten)]
    llvm: LlvmBin,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    thresholds: Thresholds,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    arguments.outputs.check()?;
    let mut binaries = arguments.binaries;
    binaries.extend(jit::code_objects(&arguments.profiles.directory)?);
    ensure!(
        !binaries.is_empty(),
        "name the executables, shared libraries or code objects to report on: gpu-pgo report BINARY…"
    );
    let input = |path: PathBuf| Input {
        is_compiled_at_run_time: jit::is_saved(&path),
        path,
    };
    let request = Request {
        binaries: binaries.into_iter().map(input).collect(),
        profiles: arguments.profiles.directory,
        filter: arguments.filters.into(),
        tools: arguments.llvm.finder(),
        top: arguments.outputs.top,
    };
    let report = measure::report(&request)?;
    let review = arguments.changes.review(&report, &request)?;
    let binaries = request.binaries.iter().map(|input| &input.path);
    (arguments.outputs).spare(binaries.chain(&arguments.changes.baseline), &review)?;
    let shortfalls = arguments.thresholds.shortfalls(&review);
    arguments.outputs.write(&review, &shortfalls)?;
    shortfalls
        .iter()
        .for_each(|shortfall| process::say(format_args!("error: {shortfall}")));
    Ok(if shortfalls.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
