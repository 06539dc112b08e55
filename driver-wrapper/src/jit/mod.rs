//! Instruments the OpenCL and hipRTC kernels that a program compiles while it runs.
//!
//! ROCm takes extra compiler options from the environment, and a preloaded runtime collects the counts.
//! It also saves each such code object, which is the only holder of its coverage mapping and its source.

mod folder;
mod sources;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gpu_pgo_contract::variables;
use gpu_pgo_toolchain::files;

use self::folder::{OPTIONS_FILE, PRELUDE_FILE};
pub use self::folder::{code_objects, delete_code_objects, delete_settings, is_saved};
use self::sources::TEMPORARY_PREFIX;
use crate::{payload, preload};

const PRELUDE: &str = include_str!("prelude.h");

/// What each run-time compile is given. The first line instruments it, straight in the compiler since
/// clang 19's driver drops those flags for HIP device code. The line tables carry the source text.
///
/// The last four avoid faults in LLVM that counters bring out. In order: one lane updates for all (18
/// to 23), merged updates lose their address (19), a long branch overwrites the return address (23),
/// and spilled scalars are lost (19). `docs/counters.md` says more.
const OPTIONS: &str = "\
-Xclang -fprofile-instrument=clang -Xclang -fcoverage-mapping -Xclang -fprofile-update=atomic
-gdwarf-5 -gembed-source -gline-tables-only
-Xclang -mllvm -Xclang -amdgpu-atomic-optimizer-strategy=None
-Xclang -mllvm -Xclang -simplifycfg-sink-common=false
-Xclang -mllvm -Xclang -amdgpu-long-branch-factor=0
-Xclang -default-function-attr -Xclang amdgpu-prealloc-sgpr-spill-vgprs
";

/// Makes `command` and its children instrument what they compile, and keep it under `profiles`.
pub fn prepare(command: &mut Command, profiles: &Path) -> Result<()> {
    let folder = folder::choose(profiles)?;
    let (prelude, options) = (PRELUDE_FILE.path(&folder), OPTIONS_FILE.path(&folder));
    // Another run may be reading both.
    files::replace(&prelude, PRELUDE)?;
    files::replace(
        &options,
        configuration(&folder, &prelude, &temporary_directory()),
    )?;

    // ROCm splits these variables at spaces and commas, so they only name a file of options.
    let options = preload::plain_name(&options)?;
    for (variable, flag) in [
        ("AMD_OCL_BUILD_OPTIONS_APPEND", "-Wf,--config="),
        ("HIPRTC_COMPILE_OPTIONS_APPEND", "--config="),
    ] {
        let mut value = std::env::var_os(variable).unwrap_or_default();
        value.extend([
            OsStr::new(if value.is_empty() { "" } else { " " }),
            flag.as_ref(),
            options.as_ref(),
        ]);
        command.env(variable, value);
    }
    // For its cache, ROCm 7 compiles a preprocessed copy, which the mapping would then describe.
    command.env("AMD_COMGR_CACHE", "0");
    command.env(variables::SAVE_IMAGES, folder);
    preload::add(command, &payload::PRELOAD.path()?)
}

/// A clang configuration file. It maps `TEMPORARY/comgr-ID/input/NAME` to `FOLDER/ID/input/NAME`.
fn configuration(folder: &Path, prelude: &Path, temporary: &Path) -> Vec<u8> {
    let mut mapping = OsString::from("-fcoverage-prefix-map=");
    mapping.extend([
        temporary.join(TEMPORARY_PREFIX).as_os_str(),
        "=".as_ref(),
        folder.join("").as_ref(),
    ]);
    let mut text = OPTIONS.as_bytes().to_vec();
    for word in [&mapping, OsStr::new("-include"), prelude.as_ref()] {
        for &byte in word.as_bytes() {
            if b" \t\r\"'\\#".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

/// The one that LLVM picks.
fn temporary_directory() -> PathBuf {
    let named = ["TMPDIR", "TMP", "TEMP", "TEMPDIR"]
        .into_iter()
        .find_map(std::env::var_os);
    let directory = named.and_then(|name| path::absolute(name).ok());
    directory
        .unwrap_or_else(|| "/tmp".into())
        .components()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_start_as_they_are_known_to() {
        assert!(PRELUDE.starts_with(PRELUDE_FILE.start));
        assert!(OPTIONS.starts_with(OPTIONS_FILE.start));
    }
}
