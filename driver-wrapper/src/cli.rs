//! Picks the subcommand and turns its outcome into an exit status.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use gpu_pgo_toolchain::default_compiler;
use gpu_pgo_toolchain::process::{self, Failed};

use crate::{cc, doctor, emulate, extract, merge, payload, report, run};

/// Coverage and profile-guided optimisation for GPU code
#[derive(Parser)]
#[command(name = "gpu-pgo", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a compiler so that its profile flags also cover GPU code
    Cc(cc::wrap::Arguments),
    /// Print the flags that `cc` would add, for builds that will not take a wrapper
    Flags(cc::flags::Arguments),
    /// Run a command and its children on emulated AMD GPUs
    Emulate(emulate::Arguments),
    /// Run a command, and collect the profiles of every process it starts
    Run(run::Arguments),
    /// Merge raw profiles for a -fprofile-use build
    Merge(merge::Arguments),
    /// Report the coverage of host and GPU code together
    Report(Box<report::Arguments>),
    /// Write the GPU images in binaries to files, for llvm-cov
    Extract(extract::Arguments),
    /// Find out why nothing was collected, or test the whole tool on this machine
    Doctor(doctor::Arguments),
    /// Write the runtime archive, its header and the CMake module to PREFIX/lib and PREFIX/include
    Unpack { prefix: PathBuf },
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    process::inherited::prepare_for_children();
    add_cxx_name();
    let words = command_line();
    let outcome = cc::sccache::refuse_as_launcher(&words)
        .and_then(|()| dispatch(Cli::parse_from(words).command));
    match outcome {
        Ok(status) => status,
        Err(error) => match error.downcast_ref::<Failed>() {
            Some(failed) => process::end_like(failed.0),
            None => {
                process::say(format_args!("error: {error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Cc(arguments) => cc::wrap::run(arguments),
        Command::Flags(arguments) => cc::flags::run(arguments),
        Command::Emulate(arguments) => emulate::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Merge(arguments) => merge::run(arguments),
        Command::Report(arguments) => report::run(*arguments),
        Command::Extract(arguments) => extract::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Unpack { prefix } => payload::unpack(&prefix).map(|()| ExitCode::SUCCESS),
    }
}

/// Under the name `gpu-pgo-COMPILER`, the command line means `gpu-pgo cc COMPILER …`.
fn command_line() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let compiler = words
        .first()
        .and_then(|name| Path::new(name).file_name()?.to_str())
        .and_then(|name| name.strip_prefix("gpu-pgo-"))
        .filter(|name| name.contains("clang") || name.contains("hipcc"))
        .map(default_compiler);
    if let Some(compiler) = compiler {
        words.splice(..1, ["gpu-pgo".into(), "cc".into(), compiler]);
    }
    words
}

/// Cargo cannot name a program `gpu-pgo-clang++`, so the first run adds that link to what it installed.
fn add_cxx_name() {
    let Ok(program) = std::env::current_exe() else {
        return;
    };
    let link = program.with_file_name("gpu-pgo-clang++");
    if !link.is_symlink() && program.with_file_name("gpu-pgo-clang").exists() {
        // A read-only installation keeps the names it has.
        let _ = symlink("gpu-pgo", link);
    }
}
