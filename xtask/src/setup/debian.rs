//! Debian packages, unpacked into a private prefix by an apt that has its own state.

use super::{cache, cached, entries};
use crate::process::{self, capture};
use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
pub const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

#[derive(Clone, Copy, PartialEq)]
pub enum Suite {
    /// The machine's own package sources; what is installed already is not fetched as a dependency.
    System,
    /// Unstable, from the machine's mirror. Its programs need its own, newer, C library.
    Sid,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Take {
    Alone,
    WithDependencies,
}

/// The machine's Debian mirror. It is read from the sources, as the lists may never have been fetched.
fn mirror() -> Result<String> {
    let format = ["--no-release-info", "--format", "$(REPO_URI)"];
    let uris = capture(Command::new("apt-get").arg("indextargets").args(format))?;
    uris.lines()
        .find(|uri| uri.trim_end_matches('/').ends_with("/debian"))
        .map(str::to_owned)
        .context("apt's sources name no Debian mirror")
}

fn apt(suite: Suite, state: &Path) -> Command {
    let mut apt = Command::new("apt-get");
    let mut set = |key: &str, value: &Path| {
        apt.arg(format!("-o{key}={}", value.display()));
    };
    set("Dir::State::Lists", &state.join("lists"));
    set("Dir::Cache", &state.join("cache"));
    if suite == Suite::Sid {
        set("Dir::Etc::SourceList", &state.join("sources.list"));
        set("Dir::Etc::SourceParts", Path::new("/dev/null"));
        set("Dir::State::status", Path::new("/dev/null"));
    }
    apt.args(["-y", "-oDebug::NoLocking=1", "-oAcquire::Retries=3"]);
    apt
}

pub fn unpack(suite: Suite, packages: &[&str], take: Take, prefix: &Path) -> Result<()> {
    if process::find("apt-get").is_none() {
        bail!(
            "{} must be installed by hand, since this system has no apt-get",
            packages.join(", ")
        );
    }
    eprintln!("  fetching {}", packages.join(" "));
    let scratch = tempfile::tempdir_in(cache()?)?;
    let state = scratch.path();
    let archives = state.join("cache/archives");
    fs::create_dir_all(state.join("lists/partial"))?;
    fs::create_dir_all(archives.join("partial"))?;
    if suite == Suite::Sid {
        let source = format!("deb [signed-by={KEYRING}] {} sid main\n", mirror()?);
        fs::write(state.join("sources.list"), source)?;
    }
    let only_packages = [
        "-oAcquire::Languages=none",
        "-oAcquire::IndexTargets::deb::DEP-11::DefaultEnabled=false",
        "-oAPT::Update::Error-Mode=any",
    ];
    capture(apt(suite, state).args(only_packages).arg("update"))?;
    let verb: &[&str] = match take {
        Take::Alone => &["download"],
        Take::WithDependencies => &[
            "install",
            "--reinstall",
            "--download-only",
            "--no-install-recommends",
        ],
    };
    capture(
        apt(suite, state)
            .args(verb)
            .args(packages)
            .current_dir(&archives),
    )?;
    let mut files = entries(&archives)?;
    files.retain(|file| file.extension().is_some_and(|ending| ending == "deb"));
    eprintln!("  unpacking {} packages", files.len());
    fs::create_dir_all(prefix)?;
    for file in files {
        capture(Command::new("dpkg").arg("-x").arg(file).arg(prefix))?;
    }
    Ok(())
}

fn patchelf() -> Result<PathBuf> {
    if let Some(installed) = process::find("patchelf") {
        return Ok(installed);
    }
    let prefix = cached("patchelf", "patchelf", |prefix| {
        unpack(Suite::System, &["patchelf"], Take::Alone, prefix)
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

/// Makes the programs in `directory` use the libraries and the dynamic loader of `prefix`.
pub fn relocate_programs(prefix: &Path, directory: &Path) -> Result<()> {
    let patchelf = patchelf()?;
    let search_path = format!("{}:$ORIGIN/../lib", prefix.join(LIBRARIES).display());
    for program in entries(directory)?.iter().filter(|path| is_elf(path)) {
        // Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
        let rpath = ["--force-rpath", "--set-rpath", &search_path];
        capture(Command::new(&patchelf).args(rpath).arg(program))?;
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
