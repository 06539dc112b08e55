//! `gpu-pgo run`: runs a command with a bounded merge pool, and says what it collected.

mod advice;
mod cause;
mod clean;
mod log;
mod outcome;
mod processes;
mod signals;
mod summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::{pool, variables};
use gpu_pgo_toolchain::process;

use self::log::Log;
use self::outcome::Outcome;
use self::processes::Processes;
use crate::options::Profiles;
use crate::{emulate, jit};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run on emulated AMD GPUs, such as gfx90a or gfx90a,gfx1100
    #[arg(long, value_name = "GPUS")]
    emulate: Option<emulate::Gpus>,
    /// With --emulate: let the CPU read and write device memory, and the GPUs each other's
    #[arg(long, requires = "emulate")]
    large_bar: bool,
    #[command(flatten)]
    profiles: Profiles,
    /// First delete the profiles of earlier runs, and set other .profraw files aside; without this, runs add up
    #[arg(long)]
    clean: bool,
    /// How many files the processes share for each program, library or GPU image; with 0 they share none
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(0..=9))]
    pool_size: u8,
    /// Also write the GPUs' counts this often, for a job that may be killed [env: GPU_PGO_INTERVAL]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    drain_every: Option<String>,
    /// Leave OpenCL and hipRTC kernels that the program compiles as they are
    #[arg(long)]
    no_jit: bool,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// The runtime reads only plain decimals.
fn seconds(text: &str) -> Result<String, &'static str> {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    match text.parse::<f64>() {
        Ok(seconds) if is_plain && seconds >= 0.001 => Ok(text.to_owned()),
        _ => Err("it takes a number of seconds from 0.001 up, such as 30 or 0.5"),
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let directory = &arguments.profiles.directory;
    let absolute = prepare_directory(directory)?;
    if arguments.clean {
        clean::clean(directory)?;
        // Otherwise they stay, since a run beside this one may be reading them.
        if arguments.no_jit {
            jit::delete_settings(directory)?;
        }
    }
    let earlier = summary::stamps(directory)?;
    let log = Log::create(&absolute)?;
    let mut command = command(&arguments, &absolute, &log)?;
    let status = match signals::run_to_end(&mut command) {
        Ok(status) => status,
        Err(error) => return Ok(process::cannot_start(command.get_program(), &error)),
    };

    let processes = Processes::from_log(&log.take());
    let summarised = summary::print(directory, &earlier, arguments.pool_size > 0);
    match summarised.and_then(|()| summary::written_since(directory, &earlier)) {
        Ok(written) => advice::print(&Outcome {
            command: &arguments.command,
            directory,
            emulated: arguments.emulate.as_ref(),
            preloads_runtime: !arguments.no_jit,
            drains_periodically: arguments.drain_every.is_some()
                || std::env::var(variables::INTERVAL).is_ok_and(|text| seconds(&text).is_ok()),
            status,
            processes,
            written,
        }),
        Err(error) => process::warn(format_args!("{error:#}")),
    }
    Ok(process::end_like(status))
}

fn command(arguments: &Arguments, directory: &Path, log: &Log) -> Result<Command> {
    let (program, rest) = arguments
        .command
        .split_first()
        .context("no command to run")?;
    let mut command = Command::new(program);
    let pattern = directory.join(pool::pattern(arguments.pool_size));
    command.args(rest).env(variables::PROFILE_FILE, pattern);
    command.env(variables::RUN_LOG, log.path());
    if let Some(seconds) = &arguments.drain_every {
        command.env(variables::INTERVAL, seconds);
    }
    if !arguments.no_jit {
        jit::prepare(&mut command, directory)?;
    }
    if let Some(gpus) = arguments.emulate.clone() {
        let settings = emulate::Settings {
            gpus,
            large_bar: arguments.large_bar,
            ..Default::default()
        };
        emulate::prepare(&mut command, &settings)?;
    }
    Ok(command)
}

/// Creates the directory, and returns a name for it that holds wherever the command goes.
fn prepare_directory(directory: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(directory)?;
    ensure!(
        !absolute.as_os_str().as_encoded_bytes().contains(&b'%'),
        "LLVM would read the % in {} as a pattern; name a directory without one with --profiles",
        absolute.display()
    );
    std::fs::create_dir_all(directory)
        .and_then(|()| tempfile::tempfile_in(directory))
        .with_context(|| {
            format!(
                "cannot write to {} (name another directory with --profiles)",
                directory.display()
            )
        })?;
    Ok(absolute)
}
