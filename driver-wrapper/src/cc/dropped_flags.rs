//! Profile flags that clang's driver keeps from GPU code: from NVIDIA's always, and from AMD's up to clang 20.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Result, ensure};

use super::command_line::CommandLine;
use super::profile::{Flag, Instrument, Profile, Scope, Side};
use crate::cache::Cache;
use crate::toolchain::Abilities;

/// The flags that the driver would give a plain compile for a GPU, were it for another target.
pub fn restore_for_code_object(line: &CommandLine, abilities: &Abilities) -> Vec<OsString> {
    let flags = cc1_flags(&line.profile(Side::Host), abilities).into_iter();
    let flags = flags.flat_map(|flag| ["-Xclang".into(), flag]);
    ["-Qunused-arguments".into()]
        .into_iter()
        .chain(flags)
        .collect()
}

/// The same for each device compile of HIP or CUDA.
pub fn restore(line: &CommandLine, abilities: &Abilities) -> Result<Vec<OsString>> {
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
            "with -save-temps, the host and device code must have the same profile flags and profile"
        );
        for flag in cc1_flags(&host, abilities) {
            flags.extend(["-Xclang".into(), flag]);
        }
        return Ok(flags);
    }
    for (architecture, profile) in devices {
        let scope = architecture.map_or(Scope::Device, Scope::named);
        for flag in cc1_flags(&profile, abilities) {
            flags.extend(scope.spell(for_cc1(flag)?));
        }
    }
    Ok(flags)
}

fn cc1_flags(profile: &Profile, abilities: &Abilities) -> Vec<OsString> {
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
    if profile.is_mapped() {
        flags.push("-fcoverage-mapping".into());
        flags.extend(profile.mcdc.then(|| "-fcoverage-mcdc".into()));
    }
    if let Some(path) = &profile.used {
        let file = if path.is_dir() {
            path.join("default.profdata")
        } else {
            path.clone()
        };
        if abilities.needs_profile_kind {
            flags.push(format!("-fprofile-instrument-use={}", kind_of_profile(&file)).into());
        }
        flags.push(joined("-fprofile-instrument-use-path=", &file));
    }
    flags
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
        let file = Cache::open()?.file_with("flag.rsp", &escaped)?;
        word = [b"@", file.as_os_str().as_bytes()].concat();
    }
    Ok(OsString::from_vec([b"-Wp,", &*word].concat()))
}
