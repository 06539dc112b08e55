//! Gives a CUDA compile what its coverage mapping needs on the way from the device to the host's object.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use gpu_pgo_contract::variables::MAPPING_FOLDER;
use gpu_pgo_toolchain::process;

use super::command_line::CommandLine;
use super::plan::for_cc1;

/// Relative paths in the mapping must start where the host's do, or `llvm-cov` sees two files.
pub fn directory_flags(line: &CommandLine) -> Result<Vec<OsString>> {
    let mut flag = OsString::from("-fcoverage-compilation-dir=");
    match &line.coverage_directory {
        Some(given) => flag.push(given),
        None => flag.push(working_directory()?),
    }
    Ok(for_cc1(vec![flag]))
}

/// As clang finds it: by the shell's name for it, which may lead through links.
fn working_directory() -> Result<PathBuf> {
    let real = std::env::current_dir().context("cannot find the working directory")?;
    let named = std::env::var_os("PWD").map(PathBuf::from);
    let is_same =
        |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
    Ok(named.filter(is_same).unwrap_or(real))
}

/// Gives the compiler a folder that lasts for as long as it runs. Without one, the mapping stays
/// in the device image.
pub fn run_with_mapping_folder(mut command: Command) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot create a folder for the coverage mapping")?;
    let mut compiler = process::spawn_tied(command.env(MAPPING_FOLDER, folder.path()))?;
    let status = compiler.wait()?;
    // Ending like the compiler may mean dying of its signal.
    drop(folder);
    Ok(process::end_like(status))
}
