//! Instruments the OpenCL and hipRTC kernels that a program compiles while it runs.
//!
//! ROCm takes extra compiler options from the environment, and a preloaded runtime collects the counts.
//! It also saves each such code object, which is the only holder of its coverage mapping and its source.

mod sources;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{payload, preload, process};

/// Below the directory of profiles.
const FOLDER: &str = "jit";
const PRELUDE: &str = include_str!("prelude.h");
/// How every release's prelude starts. `clean` knows the folder by it.
const PRELUDE_START: &str = "// ROCm's compiler reads this ahead of each OpenCL or HIP source";
/// How ROCm's compiler library starts the names of its temporary directories.
const TEMPORARY_PREFIX: &str = "comgr-";

/// The first go straight to the compiler, since clang 19's driver drops them for HIP device code. The
/// line tables are there to carry the source text.
///
/// The last four keep counts and results right, in the face of faults in LLVM that counters bring
/// out. `docs/counters.md` lists those.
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
    let folder = path::absolute(profiles.join(FOLDER))?;
    let prelude = write_file(&folder.join("prelude.h"), PRELUDE.as_bytes())?;
    let options = options(&folder, &prelude, &temporary_directory());
    let options = write_file(&folder.join("options.cfg"), &options)?;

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
    command.env("GPU_PGO_SAVE_IMAGES", folder);
    preload::add(command, &payload::PRELOAD.path()?)
}

/// The code objects that were compiled at run time. Their sources are put where their mappings say.
pub fn code_objects(profiles: &Path) -> Result<Vec<PathBuf>> {
    let folder = path::absolute(profiles.join(FOLDER))?;
    let listing = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    let mut objects: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
    objects.retain(|path| path.extension().is_some_and(|ending| ending == "hsaco"));
    objects.sort();
    for object in &objects {
        if let Err(error) = restore_sources(object, &folder) {
            process::warn(format_args!(
                "cannot restore the sources of {}: {error:#}",
                object.display()
            ));
        }
    }
    Ok(objects)
}

/// Whether the file is one of [`code_objects`].
pub fn is_saved(file: &Path) -> bool {
    file.parent().is_some_and(|folder| folder.ends_with(FOLDER))
}

/// Deletes what earlier runs compiled.
pub fn clean(profiles: &Path) -> Result<()> {
    let folder = profiles.join(FOLDER);
    // A folder of this name that has no prelude is not ours.
    if fs::read(folder.join("prelude.h"))
        .is_ok_and(|text| text.starts_with(PRELUDE_START.as_bytes()))
    {
        fs::remove_dir_all(&folder)
            .with_context(|| format!("cannot delete {}", folder.display()))?;
    }
    Ok(())
}

fn restore_sources(object: &Path, folder: &Path) -> Result<()> {
    for source in sources::embedded_in(&fs::read(object)?)? {
        if let Some(name) = sources::name_below_temporary(&source.path, TEMPORARY_PREFIX) {
            write_file(&folder.join(name), source.text)?;
        }
    }
    Ok(())
}

/// A clang configuration file. It maps `TEMPORARY/comgr-ID/input/NAME` to `FOLDER/ID/input/NAME`.
fn options(folder: &Path, prelude: &Path, temporary: &Path) -> Vec<u8> {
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

/// Another run may be reading the file, so it changes in one step, and only if it must.
fn write_file(path: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let write = || -> Result<()> {
        let directory = path.parent().context("it has no directory")?;
        fs::create_dir_all(directory)?;
        let mut staged =
            tempfile::Builder::new().make_in(directory, |name| fs::File::create_new(name))?;
        staged.write_all(bytes)?;
        staged.persist(path)?;
        Ok(())
    };
    if !fs::read(path).is_ok_and(|old| old == bytes) {
        write().with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path.to_owned())
}
