//! Profile flags that clang's driver keeps from GPU code: from NVIDIA's always, and from AMD's up to clang 20.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::response_file;

use super::additions::for_cc1;
use super::request::{Machine, Request};
use crate::cc::profile::{Flag, Profile, Scope, Side};

/// The flags that the driver would give a plain compile for a GPU, were it for another target.
pub fn restore_for_code_object(request: &Request) -> Vec<OsString> {
    let flags = cc1_flags(&request.line.profile(Side::Host), request);
    [vec!["-Qunused-arguments".into()], for_cc1(flags)].concat()
}

/// The same for each device compile of HIP or CUDA.
pub fn restore(request: &Request) -> Result<Vec<OsString>> {
    let line = request.line;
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
        flags.extend(for_cc1(cc1_flags(&host, request)));
        return Ok(flags);
    }
    for (architecture, profile) in devices {
        let scope = architecture.map_or(Scope::Device, Scope::named);
        for flag in cc1_flags(&profile, request) {
            flags.extend(scope.spell(through_xarch(flag, request.machine)?));
        }
    }
    Ok(flags)
}

fn cc1_flags(profile: &Profile, request: &Request) -> Vec<OsString> {
    let joined = |name: &str, value: &Path| OsString::from_iter([name.as_ref(), value.as_os_str()]);
    let mut flags = Vec::new();
    if let Some(instrument) = profile.instrument {
        let kind = cc1_name(instrument);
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
        let file = request.machine.profile_at(path);
        if request.toolchain.abilities.needs_profile_kind {
            let kind = cc1_name(request.machine.instrumentation_of(&file));
            flags.push(format!("-fprofile-instrument-use={kind}").into());
        }
        flags.push(joined("-fprofile-instrument-use-path=", &file));
    }
    flags
}

fn cc1_name(instrumentation: Instrumentation) -> &'static str {
    match instrumentation {
        Instrumentation::FrontEnd => "clang",
        Instrumentation::Ir => "llvm",
        Instrumentation::ContextSensitive => "csllvm",
    }
}

/// `-Wp,` is the one way to `clang -cc1` that `-Xarch_` lets through. It splits at commas, so a
/// flag that holds one travels in a response file.
fn through_xarch(flag: OsString, machine: &dyn Machine) -> Result<OsString> {
    if !flag.as_bytes().contains(&b',') {
        return Ok(OsString::from_iter(["-Wp,".into(), flag]));
    }
    let file = machine.file_with("flag.rsp", &response_file::join(&[flag]))?;
    Ok(OsString::from_iter(["-Wp,@".as_ref(), file.as_os_str()]))
}
