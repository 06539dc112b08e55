//! clang, lld and the LLVM tools of one release.

use super::apt::{self, Gone, Take};
use super::debian::{self, LIBRARIES};
use super::{cached, conda};
use anyhow::{Result, ensure};
use gpu_pgo_toolchain::process::find_program;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub const VERSIONS: RangeInclusive<u32> = 18..=24;
pub const DEFAULT: u32 = 23;

pub struct Llvm {
    /// Of the driver and the front end.
    pub version: u32,
    /// The folder that holds clang and the other tools.
    pub tools: PathBuf,
    /// What its clang needs to build for this machine.
    pub clang_flags: Vec<String>,
}

const NEEDED: [&str; 6] = [
    "clang",
    "clang-linker-wrapper",
    "ld.lld",
    "llvm-cov",
    "llvm-mc",
    "llvm-profdata",
];

/// Whether a tool of this name is clang itself, as `clang++-22` is and `clang-format` is not.
pub fn is_compiler(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let bare = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '-');
    ["clang", "clang++", "clang-cl", "clang-cpp"].contains(&bare)
}

fn is_complete(bin: &Path, version: u32) -> bool {
    let runtimes = bin.join(format!("../lib/clang/{version}/lib"));
    let profile_archives = [
        "linux/libclang_rt.profile-x86_64.a",
        "x86_64-unknown-linux-gnu/libclang_rt.profile.a",
        "x86_64-pc-linux-gnu/libclang_rt.profile.a",
    ];
    NEEDED.iter().all(|tool| bin.join(tool).exists())
        && (profile_archives.iter()).any(|archive| runtimes.join(archive).exists())
}

fn installed(version: u32) -> Option<PathBuf> {
    [format!("clang-{version}"), "clang".to_owned()]
        .iter()
        .filter_map(|name| Some(find_program(name)?.canonicalize().ok()?.parent()?.into()))
        .find(|bin: &PathBuf| is_complete(bin, version) && bin.join("FileCheck").exists())
}

/// LLVM `version`: installed, or else Debian's, or else conda-forge's.
pub fn find(version: u32) -> Result<Llvm> {
    let mut llvm = Llvm {
        version,
        tools: PathBuf::new(),
        clang_flags: Vec::new(),
    };
    if let Some(tools) = installed(version) {
        return Ok(Llvm { tools, ..llvm });
    }
    let (name, what) = (format!("llvm-{version}"), format!("LLVM {version}"));
    let prefix = cached(&name, &what, |prefix| match from_debian(version, prefix) {
        Err(gone) if gone.is::<Gone>() && conda::installer().is_some() => {
            from_conda(version, prefix).map_err(|error| {
                eprintln!("note: conda-forge did not help: {error:#}");
                gone
            })
        }
        outcome => outcome,
    })?;
    llvm.tools = prefix.join(format!("usr/lib/llvm-{version}/bin"));
    if !llvm.tools.exists() {
        llvm.tools = prefix.join("bin");
        // conda-forge's clang aims at conda's own C library.
        llvm.clang_flags = ["--target=x86_64-pc-linux-gnu", "--sysroot=/"]
            .map(str::to_owned)
            .into();
    }
    Ok(llvm)
}

/// The newest release that the machine's own package sources have. Unlike sid, they keep it.
pub fn newest_of_the_system() -> Result<Option<u32>> {
    for version in VERSIONS.rev() {
        if apt::system_offers(&format!("clang-{version}"))? {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

fn from_debian(version: u32, prefix: &Path) -> Result<()> {
    let suite = apt::suite_with(&format!("clang-{version}"), &version.to_string())?;
    let mut packages = ["clang-N", "clang-tools-N", "lld-N", "llvm-N"].to_vec();
    packages.extend(["llvm-N-tools", "libclang-rt-N-dev", "clang-format-N"]);
    // Named, so that they come along even where a part of this LLVM is installed.
    packages.extend(["libllvmN", "libclang-cppN", "libclang-common-N-dev"]);
    let packages: Vec<String> = (packages.iter())
        .map(|package| package.replace('N', &version.to_string()))
        .collect();
    let packages: Vec<&str> = packages.iter().map(String::as_str).collect();
    apt::unpack(suite, &packages, Take::WithDependencies, prefix)?;
    let root = prefix.join(format!("usr/lib/llvm-{version}"));
    debian::relocate_programs(prefix, &root.join("bin"))?;
    for directory in [prefix.join(LIBRARIES), root.join("lib")] {
        debian::free_libraries(&directory, &["libLLVM", "libclang-cpp"])?;
    }
    check(&root.join("bin"), version)
}

fn from_conda(version: u32, prefix: &Path) -> Result<()> {
    let packages = [
        "clang",
        "clangxx",
        "clang-tools",
        "lld",
        "llvm-tools",
        "compiler-rt",
    ];
    let packages = packages.map(|package| format!("{package}={version}"));
    conda::install(&packages.each_ref().map(String::as_str), prefix)?;
    check(&prefix.join("bin"), version)
}

fn check(bin: &Path, version: u32) -> Result<()> {
    ensure!(
        is_complete(bin, version),
        "what was fetched is not all of LLVM {version}: {} should hold {}, and a profile runtime lie beside it",
        bin.display(),
        NEEDED.join(", ")
    );
    Ok(())
}
