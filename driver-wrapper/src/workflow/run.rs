//! `gpu-pgo run`: runs a command with a bounded merge pool, and says what it collected.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::pool::{self, Group, Pool};
use super::text::{Style, Table, counted, grouped};
use super::{Profiles, signals};
use crate::{emulate, jit, process};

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
        for path in pool::list_files(directory)? {
            std::fs::remove_file(&path)
                .with_context(|| format!("cannot delete {}", path.display()))?;
        }
        jit::clean(directory)?;
    }
    let earlier = stamps(directory)?;

    let (program, rest) = arguments
        .command
        .split_first()
        .context("no command to run")?;
    let mut command = Command::new(program);
    command.args(rest).env("LLVM_PROFILE_FILE", pattern);
    if !arguments.no_jit {
        jit::prepare(&mut command, directory)?;
    }
    if let Some(gpus) = arguments.emulate {
        super::emulate_for(&mut command, gpus)?;
    }
    let status = match signals::run_to_end(&mut command) {
        Ok(status) => status,
        Err(error) => {
            process::say(format_args!(
                "error: cannot run {}: {error}",
                process::quote(program)
            ));
            // The statuses of a shell.
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
                127
            } else {
                126
            }));
        }
    };
    if let Err(error) = summarise(directory, &earlier, arguments.pool_size > 0) {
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

type Stamp = (PathBuf, Option<SystemTime>);

/// In the order of their paths.
fn stamps(directory: &Path) -> Result<Vec<Stamp>> {
    let stamp = |path: PathBuf| {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        (path, modified)
    };
    Ok(pool::list_files(directory)?
        .into_iter()
        .map(stamp)
        .collect())
}

fn summarise(directory: &Path, earlier: &[Stamp], shares_files: bool) -> Result<()> {
    let pool = Pool::read(directory)?;
    pool::list_skipped(&pool.skipped);
    let mut table = Table::new("<>>");
    for (side, groups) in pool.by_side() {
        let (reached, functions) = pool::functions_reached(&groups);
        let functions = format!(
            "{} of {} ran",
            grouped(reached as u64),
            counted(functions, "function")
        );
        let functions = match groups.iter().all(|group| group.lacks_records) {
            true => "with profile correlation".to_owned(),
            false => functions,
        };
        table.row(
            Style::Plain,
            [
                side.to_string(),
                counted(pool::file_count(&groups), "file"),
                functions,
            ],
        );
    }
    if !pool.groups.is_empty() {
        let origin = if earlier.is_empty() {
            ""
        } else {
            ", added to those of earlier runs (--clean drops them)"
        };
        process::say(format_args!("profiles in {}{origin}:", directory.display()));
        let _ = std::io::stderr().write_all(table.render("  ").as_bytes());
    }

    let is_temporal = |group: &Group| !group.side.is_device() && group.version.is_temporal();
    if shares_files && pool.groups.iter().any(is_temporal) {
        process::warn(
            "under -ftemporal-profile, LLVM drops the host's counts of a process that finds its file \
             taken; give each its own with --pool-size 0",
        );
    }

    let compiled = jit::code_objects(directory)?.len();
    if compiled > 0 {
        process::say(format_args!(
            "kept {} compiled at run time, for `gpu-pgo report`",
            counted(compiled, "code object")
        ));
    }

    let mut written = stamps(directory)?;
    written.retain(|stamp| earlier.binary_search(stamp).is_err());
    if written.is_empty() {
        process::warn(
            "the command wrote no profile; build with `gpu-pgo cc` and -fprofile-instr-generate or \
             -fprofile-generate, or ask `gpu-pgo doctor BINARY` why",
        );
    } else if !written
        .iter()
        .any(|(path, _)| pool::side_of(path).is_device())
    {
        process::warn("the command wrote no GPU profile; `gpu-pgo doctor BINARY` tells why");
    }
    Ok(())
}
