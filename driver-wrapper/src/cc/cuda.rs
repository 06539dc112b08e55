//! Profiles for NVIDIA GPUs, whose flags clang's driver drops. They go straight to `clang -cc1`.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use super::command_line::CommandLine;
use super::profile::{Flag, Instrument, Profile, Scope, Side};
use crate::cache::Cache;
use crate::process;

/// Earlier ones cannot emit a profile record as PTX.
const OLDEST_CLANG: u32 = 23;

/// Where the plugin carries a coverage mapping from the device compiles to the host's.
const MAPPING_FOLDER: &str = "GPU_PGO_MAPPING_FOLDER";

/// The flags that the driver would give each device compile, were it for another target.
pub fn compile_flags(line: &CommandLine, clang_major: u32) -> Result<Vec<OsString>> {
    ensure!(
        clang_major >= OLDEST_CLANG,
        "profiles of CUDA device code need clang {OLDEST_CLANG}, and this is clang {clang_major}; \
         for the host's alone, put -Xarch_host before each profile flag"
    );
    let devices = line.device_profiles();
    let mut flags = Vec::new();
    // The driver would call a flag unused that only the device is given.
    let is_for_device = |flag: &Flag| !matches!(flag.scope, Scope::All | Scope::Host);
    if line.device_only || line.profile_flags.iter().any(is_for_device) {
        flags.push("-Qunused-arguments".into());
    }
    if line.saves_temporaries {
        // Preprocessing is then a job of its own, and only `-Xclang` reaches the later ones.
        let host = line.profile(Side::Host);
        ensure!(
            devices.iter().all(|(_, device)| *device == host),
            "with -save-temps, the host and CUDA device code must have the same profile flags and profile"
        );
        for flag in cc1_flags(&host) {
            flags.extend(["-Xclang".into(), flag]);
        }
        return Ok(flags);
    }
    for (architecture, profile) in devices {
        let scope = architecture.map_or(Scope::Device, Scope::named);
        for flag in cc1_flags(&profile) {
            flags.extend(scope.spell(for_cc1(flag)?));
        }
    }
    Ok(flags)
}

fn cc1_flags(profile: &Profile) -> Vec<OsString> {
    let joined = |name: &str, value: &Path| OsString::from_iter([name.as_ref(), value.as_os_str()]);
    let mut flags = Vec::new();
    if let Some(instrument) = profile.instrument {
        let kind = match instrument {
            Instrument::FrontEnd => "clang",
            Instrument::Ir => "llvm",
            Instrument::ContextSensitive => "csllvm",
        };
        flags.push(format!("-fprofile-instrument={kind}").into());
        // Threads share MC/DC bitmaps, so a plain load and store would lose updates.
        flags.push("-fprofile-update=atomic".into());
        flags.extend(
            profile
                .output
                .iter()
                .map(|pattern| joined("-fprofile-instrument-path=", pattern.as_ref())),
        );
    }
    if is_mapped(profile) {
        flags.push("-fcoverage-mapping".into());
        flags.extend(profile.mcdc.then(|| "-fcoverage-mcdc".into()));
    }
    if let Some(path) = &profile.used {
        let file = if path.is_dir() {
            path.join("default.profdata")
        } else {
            path.clone()
        };
        flags.push(format!("-fprofile-instrument-use={}", kind_of_profile(&file)).into());
        flags.push(joined("-fprofile-instrument-use-path=", &file));
    }
    flags
}

fn is_mapped(profile: &Profile) -> bool {
    profile.coverage_mapping && profile.instrument == Some(Instrument::FrontEnd)
}

/// Read from an indexed profile's version word. What is wrong with any other file is clang's to say.
fn kind_of_profile(file: &Path) -> &'static str {
    const IR_LEVEL: u64 = 1 << 56;
    const CONTEXT_SENSITIVE: u64 = 1 << 57;
    let mut words = [[0; 8]; 2];
    let _ = File::open(file).and_then(|mut file| file.read_exact(words.as_flattened_mut()));
    match u64::from_le_bytes(words[1]) {
        version if version & CONTEXT_SENSITIVE != 0 => "csllvm",
        version if version & IR_LEVEL != 0 => "llvm",
        _ => "clang",
    }
}

/// `-Wp,` is the one way to `clang -cc1` that `-Xarch_` lets through. It splits at commas, so a
/// flag that holds one travels in a response file.
fn for_cc1(flag: OsString) -> Result<OsString> {
    let mut word = flag.into_vec();
    if word.contains(&b',') {
        let escaped: Vec<u8> = word.iter().flat_map(|&byte| [b'\\', byte]).collect();
        let file = Cache::open()?.file_with("cuda-flag.rsp", &escaped)?;
        word = [b"@", file.as_os_str().as_bytes()].concat();
    }
    Ok(OsString::from_vec([b"-Wp,", &*word].concat()))
}

pub fn has_mapping(line: &CommandLine) -> bool {
    let devices = line.device_profiles();
    devices.iter().any(|(_, profile)| is_mapped(profile))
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
    let mut compiler = process::spawn_tied(command.env(MAPPING_FOLDER, folder.path()))
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let status = compiler.wait()?;
    // Ending like the compiler may mean dying of its signal.
    drop(folder);
    Ok(process::end_like(status))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cc::response_file::{self, Quoting};

    fn flags(command: &str, clang_major: u32) -> Result<String> {
        let args: Vec<OsString> = command.split(' ').map(OsString::from).collect();
        let line = CommandLine::read(&response_file::expand(&args, Quoting::Posix)?, false);
        let flags = compile_flags(&line, clang_major)?;
        Ok(flags.join(" ".as_ref()).to_string_lossy().into())
    }

    #[test]
    fn each_architecture_gets_its_own_flags() {
        let command = "a.cu --offload-arch=sm_80,sm_90 -Xarch_sm_90 -fprofile-generate=d";
        assert_eq!(
            flags(command, 23).unwrap(),
            "-Qunused-arguments -Xarch_sm_90 -Wp,-fprofile-instrument=llvm \
             -Xarch_sm_90 -Wp,-fprofile-update=atomic \
             -Xarch_sm_90 -Wp,-fprofile-instrument-path=d/default_%m.profraw"
        );
    }

    #[test]
    fn saved_temporaries_need_one_profile_for_all() {
        let command = "a.cu -save-temps -fprofile-instr-generate -fcoverage-mapping";
        assert!(
            flags(command, 23)
                .unwrap()
                .ends_with("-Xclang -fcoverage-mapping")
        );
        let error = flags("a.cu -save-temps=obj -Xarch_device -fprofile-generate", 23);
        assert!(error.unwrap_err().to_string().contains("-save-temps"));
    }

    #[test]
    fn an_old_clang_is_named() {
        let error = flags("a.cu -fprofile-generate", 22)
            .unwrap_err()
            .to_string();
        assert!(error.contains("need clang 23, and this is clang 22"));
    }
}
