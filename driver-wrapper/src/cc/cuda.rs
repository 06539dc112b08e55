//! Profiles for NVIDIA GPUs, whose flags clang's driver drops. They go straight to `clang -cc1`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use gpu_pgo_device_job::mapping_folder;

use super::command_line::CommandLine;
use super::dropped_flags;
use crate::process;
use crate::toolchain::Abilities;

/// The flags that the driver would give each device compile, were it for another target.
pub fn compile_flags(line: &CommandLine, abilities: &Abilities) -> Result<Vec<OsString>> {
    ensure!(
        abilities.counts_cuda,
        "profiles of CUDA device code need clang 21 or later, and this is clang {}; \
         for the host's alone, put -Xarch_host before each profile flag",
        abilities.major
    );
    dropped_flags::restore(line, abilities)
}

pub fn has_mapping(line: &CommandLine) -> bool {
    let devices = line.device_profiles();
    devices.iter().any(|(_, profile)| profile.is_mapped())
}

/// Relative paths in the mapping must start where the host's do, or `llvm-cov` sees two files.
pub fn directory_flags(line: &CommandLine) -> Result<[OsString; 2]> {
    let mut flag = OsString::from("-fcoverage-compilation-dir=");
    match &line.coverage_directory {
        Some(given) => flag.push(given),
        None => flag.push(working_directory()?),
    }
    Ok(["-Xclang".into(), flag])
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
    let mut compiler = process::spawn_tied(command.env(mapping_folder::VARIABLE, folder.path()))?;
    let status = compiler.wait()?;
    // Ending like the compiler may mean dying of its signal.
    drop(folder);
    Ok(process::end_like(status))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::response_file::{self, Quoting};

    fn flags(command: &str, counts_cuda: bool) -> Result<String> {
        let args: Vec<OsString> = command.split(' ').map(OsString::from).collect();
        let line = CommandLine::read(&response_file::expand(&args, Quoting::Posix)?, false);
        let flags = compile_flags(
            &line,
            &Abilities {
                major: 20,
                counts_cuda,
                ..Abilities::default()
            },
        )?;
        Ok(flags.join(" ".as_ref()).to_string_lossy().into())
    }

    #[test]
    fn each_architecture_gets_its_own_flags() {
        let command = "a.cu --offload-arch=sm_80,sm_90 -Xarch_sm_90 -fprofile-generate=d";
        assert_eq!(
            flags(command, true).unwrap(),
            "-Qunused-arguments -Xarch_sm_90 -Wp,-fprofile-instrument=llvm \
             -Xarch_sm_90 -Wp,-fprofile-update=atomic \
             -Xarch_sm_90 -Wp,-fprofile-instrument-path=d/default_%m.profraw"
        );
    }

    #[test]
    fn saved_temporaries_need_one_profile_for_all() {
        let command = "a.cu -save-temps -fprofile-instr-generate -fcoverage-mapping";
        assert!(
            flags(command, true)
                .unwrap()
                .ends_with("-Xclang -fcoverage-mapping")
        );
        let error = flags(
            "a.cu -save-temps=obj -Xarch_device -fprofile-generate",
            true,
        );
        assert!(error.unwrap_err().to_string().contains("-save-temps"));
    }

    #[test]
    fn an_old_clang_is_named() {
        let error = flags("a.cu -fprofile-generate", false)
            .unwrap_err()
            .to_string();
        assert!(error.contains("need clang 21 or later, and this is clang 20"));
    }
}
