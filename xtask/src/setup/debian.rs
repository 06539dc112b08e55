//! Programs and libraries from Debian's packages, made to run in a private prefix.

use super::apt::{self, Suite, Take};
use super::cached;
use crate::folders::entries;
use anyhow::Result;
use gpu_pgo_toolchain::process::{capture, find_program};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

fn patchelf() -> Result<PathBuf> {
    if let Some(installed) = find_program("patchelf") {
        return Ok(installed);
    }
    let prefix = cached("patchelf", "patchelf", |prefix| {
        apt::unpack(Suite::System, &["patchelf"], Take::Alone, prefix)
    })?;
    Ok(prefix.join("usr/bin/patchelf"))
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    !path.is_symlink()
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut magic).is_ok())
        && magic == *b"\x7fELF"
}

/// The dynamic loader that came into `prefix` with a newer C library, if one did.
pub fn loader(prefix: &Path) -> Option<PathBuf> {
    Some(prefix.join(LIBRARIES).join("ld-linux-x86-64.so.2")).filter(|loader| loader.exists())
}

/// Gives a program or library an RPATH. Unlike a RUNPATH, that also serves its libraries' own needs.
pub fn set_search_path(file: &Path, search_path: &str) -> Result<()> {
    let rpath = ["--force-rpath", "--set-rpath", search_path];
    capture(Command::new(patchelf()?).args(rpath).arg(file))?;
    Ok(())
}

/// Makes the programs in `directory` use the libraries and the dynamic loader of `prefix`.
pub fn relocate_programs(prefix: &Path, directory: &Path) -> Result<()> {
    let patchelf = patchelf()?;
    let search_path = format!("{}:$ORIGIN/../lib", prefix.join(LIBRARIES).display());
    for program in entries(directory)?.iter().filter(|path| is_elf(path)) {
        set_search_path(program, &search_path)?;
        if let Some(loader) = loader(prefix) {
            let mut set = Command::new(&patchelf);
            capture(set.arg("--set-interpreter").arg(loader).arg(program))?;
        }
    }
    Ok(())
}

/// Takes the RUNPATH off the libraries in `directory` whose names start with one of `stems`, as it
/// would hide the program's RPATH.
pub fn free_libraries(directory: &Path, stems: &[&str]) -> Result<()> {
    let patchelf = patchelf()?;
    for library in entries(directory)? {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        if stems.iter().any(|stem| name.starts_with(stem)) && is_elf(&library) {
            capture(Command::new(&patchelf).arg("--remove-rpath").arg(&library))?;
        }
    }
    Ok(())
}
