//! `gpu-pgo run`: runs a command with a bounded merge pool, and says what it collected.

mod signals;
mod summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::variables;
use gpu_pgo_report::profiles;
use gpu_pgo_toolchain::process;

use crate::options::Profiles;
use crate::{emulate, jit};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run on emulated AMD GPUs, such as gfx90a or gfx90a,gfx1100
    #[arg(long, value_name = "GPUS")]
    emulate: Option<emulate::Gpus>,
    #[command(flatten)]
    profiles: Profiles,
    /// First delete the .profraw files in and below the directory; without this, runs add up
    #[arg(long)]
    clean: bool,
    /// How many files the processes share for each program, library or GPU image; with 0 they share none
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(0..=9))]
    pool_size: u8,
    /// Leave OpenCL and hipRTC kernels that the program compiles as they are
    #[arg(long)]
    no_jit: bool,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let directory = &arguments.profiles.directory;
    let pattern = prepare_directory(directory)?.join(match arguments.pool_size {
        0 => "%m-%p-%h.profraw".to_owned(),
        size => format!("%{size}m.profraw"),
    });
    if arguments.clean {
        for path in profiles::list_files(directory)? {
            std::fs::remove_file(&path)
                .with_context(|| format!("cannot delete {}", path.display()))?;
        }
        jit::clean(directory)?;
    }
    let earlier = summary::stamps(directory)?;

    let (program, rest) = arguments
        .command
        .split_first()
        .context("no command to run")?;
    let mut command = Command::new(program);
    command.args(rest).env(variables::PROFILE_FILE, pattern);
    if !arguments.no_jit {
        jit::prepare(&mut command, directory)?;
    }
    if let Some(gpus) = arguments.emulate {
        let settings = emulate::Settings {
            gpus,
            ..Default::default()
        };
        emulate::prepare(&mut command, &settings)?;
    }
    let status = match signals::run_to_end(&mut command) {
        Ok(status) => status,
        Err(error) => return Ok(process::cannot_start(program, &error)),
    };
    if let Err(error) = summary::print(directory, &earlier, arguments.pool_size > 0) {
        process::warn(format_args!("{error:#}"));
    }
    Ok(process::end_like(status))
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
