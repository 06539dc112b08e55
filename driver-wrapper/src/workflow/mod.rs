//! From a test command to a report: `run`, `merge`, `report` and `doctor`.

mod binary;
mod doctor;
mod formats;
mod gap;
mod indexing;
mod kind;
mod llvm;
mod merge;
mod pool;
mod report;
mod run;
mod side;
mod signals;
mod text;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::emulate;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command, and collect the profiles of every process it starts
    Run(run::Arguments),
    /// Merge raw profiles for a -fprofile-use build
    Merge(merge::Arguments),
    /// Report the coverage of host and GPU code together
    Report(Box<report::Arguments>),
    /// Find out why nothing was collected, or test the whole tool on this machine
    Doctor(doctor::Arguments),
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Report(arguments) => report::run(*arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
    }
}

#[derive(clap::Args)]
struct Profiles {
    /// The directory of the raw profiles
    #[arg(long = "profiles", value_name = "DIR", default_value = "profiles")]
    directory: PathBuf,
}

fn emulate_for(command: &mut std::process::Command, gpus: emulate::Gpus) -> Result<()> {
    emulate::prepare(
        command,
        &emulate::Settings {
            gpus,
            ..Default::default()
        },
    )
}

/// Shown only on a terminal.
fn progress(steps: usize, task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:40}] {pos}/{len}")
        .expect("the template is valid");
    ProgressBar::new(steps as u64)
        .with_style(style.progress_chars("=> "))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

fn scratch_directory() -> Result<tempfile::TempDir> {
    tempfile::TempDir::with_prefix("gpu-pgo-")
        .context("cannot create a temporary directory; check TMPDIR")
}

fn parent_directory(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Lets `make` write a new file, which takes the place of `path` only once it is whole.
fn replace_file(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    // A link or a device, such as /dev/stdout, is written through.
    if path.symlink_metadata().is_ok_and(|file| !file.is_file()) {
        return make(path);
    }
    let parent = parent_directory(path);
    let staging = fs::create_dir_all(parent)
        .and_then(|()| tempfile::TempDir::with_prefix_in(".gpu-pgo-", parent))
        .with_context(cannot_write)?;
    let temporary = staging.path().join("new");
    make(&temporary)?;
    fs::rename(temporary, path).with_context(cannot_write)
}
