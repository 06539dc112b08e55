//! `cargo xtask bench kernels`: what each counter mode costs on an NVIDIA GPU.

mod agreement;
mod chart;
mod plan;
mod times;

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::workspace;
use crate::process;
use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_toolchain::process::find_program;
use plan::{BUILDS, PROGRAMS, sources};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The steps for a GPU host that has no clang. Between them, run `BUNDLE/run.sh RESULTS` there.
#[derive(clap::Subcommand)]
pub enum Step {
    /// Build the programs into the folder BUNDLE; then, beside a GPU: BUNDLE/run.sh RESULTS
    Build {
        bundle: PathBuf,
        /// Only these builds, such as none pgo-fast
        builds: Vec<String>,
    },
    /// Print the table, and draw it into the SVG file CHART
    Report {
        results: PathBuf,
        chart: Option<PathBuf>,
    },
}

const ARCHITECTURE_VARIABLE: &str = "GPU_PGO_BENCH_ARCH";

pub fn run(step: Option<Step>) -> Result<()> {
    let environment = Environment::prepare(Choice::default())?;
    match step {
        None => run_here(&environment),
        Some(Step::Build { bundle, builds }) => build(&environment, &bundle, &builds),
        Some(Step::Report { results, chart }) => report(&environment, &results, chart.as_deref()),
    }
}

fn run_here(environment: &Environment) -> Result<()> {
    ensure!(
        find_program("nvidia-smi").is_some(),
        "this machine has no NVIDIA driver; `cargo xtask bench kernels --help` has the steps for another"
    );
    let bundle = workspace().join("target/bench-kernels");
    let results = bundle.join("results");
    build(environment, &bundle, &[])?;
    process::run(Command::new(bundle.join("run.sh")).arg(&results))?;
    report(environment, &results, None)
}

fn build(environment: &Environment, bundle: &Path, only: &[String]) -> Result<()> {
    let names = BUILDS.map(|(name, ..)| name);
    if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("unknown build `{unknown}`; there are {}", names.join(", "));
    }
    fs::create_dir_all(bundle.join("bin"))?;
    fs::copy(sources().join("run.sh"), bundle.join("run.sh"))?;
    for (name, options, flags) in BUILDS {
        if only.is_empty() || only.iter().any(|wanted| wanted == name) {
            for program in PROGRAMS {
                process::run(compiler(environment, bundle, program, name, options).args(flags))?;
            }
        }
    }
    Ok(())
}

fn compiler(
    environment: &Environment,
    bundle: &Path,
    program: &str,
    build: &str,
    options: &[&str],
) -> Command {
    eprintln!("building {program}.{build}");
    let architecture = std::env::var(ARCHITECTURE_VARIABLE).unwrap_or_else(|_| "sm_90".into());
    let mut command = environment.command_with_cub("gpu-pgo");
    command
        .arg("cc")
        .args(options)
        .args(["clang++", "-O3", "-w", "-s"]);
    command.arg(format!("--offload-arch={architecture}"));
    command.arg(sources().join(format!("{program}.cu")));
    command.args(["-lcudart_static", "-ldl", "-lrt", "-pthread", "-o"]);
    command.arg(bundle.join(format!("bin/{program}.{build}")));
    command
}

fn report(environment: &Environment, results: &Path, chart: Option<&Path>) -> Result<()> {
    let table = times::Table::read(results)?;
    println!("{table}");
    if let Some(path) = chart {
        fs::write(path, chart::draw(&table))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    agreement::check(environment, results)
}
