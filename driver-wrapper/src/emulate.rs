//! `gpu-pgo emulate`: runs a command with the emulator preloaded.

use std::ffi::OsString;
use std::fs::File;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
pub use gpu_pgo_emulator_settings::{GPUS_VARIABLE, Gpus, Settings};
use gpu_pgo_toolchain::overwrite;
use gpu_pgo_toolchain::process;

use crate::{payload, preload};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "LIST", default_value_t, help = format!(
        "One to eight GPUs, with commas between: {}, or a target id such as gfx90a:sramecc+:xnack-",
        gpu_pgo_emulator_settings::Chip::all_names()
    ))]
    gpus: Gpus,
    /// Let the CPU read and write device memory, and the GPUs each other's
    #[arg(long)]
    large_bar: bool,
    /// Hold each of the program's kernels back for this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0)]
    dispatch_delay: u32,
    /// Write what each GPU did for each process to this file
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the command, so its status, its signals and its terminal are its own.
pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let settings = Settings {
        gpus: arguments.gpus,
        large_bar: arguments.large_bar,
        dispatch_delay: Duration::from_millis(arguments.dispatch_delay.into()),
        statistics: arguments
            .stats
            .as_deref()
            .map(start_statistics)
            .transpose()?,
    };
    let (program, rest) = arguments
        .command
        .split_first()
        .context("no command to run")?;
    let mut command = Command::new(program);
    prepare(command.args(rest), &settings)?;
    Ok(process::become_command(&mut command))
}

/// Makes `command` and its children run on the emulator, in place of any that this process is on.
pub fn prepare(command: &mut Command, settings: &Settings) -> Result<()> {
    for (name, value) in settings.to_environment() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // It is meant for a real card, and would make ROCm load code for another chip than the emulated one.
    command.env_remove("HSA_OVERRIDE_GFX_VERSION");
    preload::add(command, &payload::EMULATOR.path()?)
}

/// Empties the file, and returns a name for it that holds in any directory.
fn start_statistics(file: &Path) -> Result<PathBuf> {
    overwrite::check(file, overwrite::Output::Text)?;
    File::create(file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(path::absolute(file)?)
}
