//! `gpu-pgo cc`: runs a compiler so that its profile flags also cover GPU code.

pub mod cuda;
pub mod job;
pub mod rewrite;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let error = Command::new(&arguments.command[0])
        .args(&arguments.command[1..])
        .exec();
    Err(error).with_context(|| format!("cannot run {}", arguments.command[0].display()))
}
