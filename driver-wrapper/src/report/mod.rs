//! `gpu-pgo report`: one report of host and device code.

mod changes;
mod filters;
mod outputs;
mod thresholds;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpu_pgo_report::binaries::{self, Found};
use gpu_pgo_report::measure::{self, Input, Request};
use gpu_pgo_report::text::a_few;
use gpu_pgo_toolchain::process;

use self::changes::Changes;
use self::filters::Filters;
use self::outputs::Outputs;
use self::thresholds::Thresholds;
use crate::jit;
use crate::options::{DEFAULT_PROFILES, LlvmBin};

#[derive(clap::Args)]
pub struct Arguments {
    /// The executables, shared libraries and code objects to report on, or folders of them
    #[arg(value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    /// A directory of raw profiles; repeat it for several
    #[arg(long, value_name = "DIR", default_value = DEFAULT_PROFILES)]
    profiles: Vec<PathBuf>,
    /// Exit with status 1 if any profile is skipped, stale or damaged
    #[arg(long)]
    strict: bool,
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
    let mut named = arguments.binaries;
    for directory in &arguments.profiles {
        named.extend(jit::code_objects(directory)?);
    }
    ensure!(
        !named.is_empty(),
        "name the executables, shared libraries or code objects to report on: gpu-pgo report BINARY…"
    );
    let input = |found: Found| Input {
        is_compiled_at_run_time: jit::is_saved(&found.path),
        is_from_folder: found.is_from_folder,
        path: found.path,
    };
    let request = Request {
        binaries: binaries::find(&named)?.into_iter().map(input).collect(),
        profiles: arguments.profiles,
        filter: arguments.filters.into(),
        tools: arguments.llvm.finder(),
        top: arguments.outputs.top,
    };
    let report = measure::report(&request)?;
    let review = arguments.changes.review(&report, &request)?;
    let binaries = request.binaries.iter().map(|input| &input.path);
    (arguments.outputs).spare(binaries.chain(&arguments.changes.baseline), &review)?;
    let mut shortfalls = arguments.thresholds.shortfalls(&review);
    if arguments.strict && !report.skipped_profiles.is_empty() {
        let skipped = report.skipped_profiles.iter().map(|path| path.display());
        shortfalls.push(format!(
            "--strict allows no profile to be left out, and the report lacks {}",
            a_few(skipped)
        ));
    }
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
