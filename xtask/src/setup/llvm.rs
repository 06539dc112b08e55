//! clang, lld and the LLVM tools of one release.

use super::cached;
use super::debian::{self, LIBRARIES, Suite, Take};
use crate::process;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub const VERSIONS: [u32; 3] = [19, 22, 23];

const NEEDED: [&str; 7] = [
    "clang",
    "clang-linker-wrapper",
    "ld.lld",
    "llvm-cov",
    "llvm-mc",
    "llvm-profdata",
    "FileCheck",
];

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
        .filter_map(|name| Some(process::find(name)?.canonicalize().ok()?.parent()?.into()))
        .find(|bin: &PathBuf| is_complete(bin, version))
}

/// The folder that holds the tools of LLVM `version`.
pub fn tools(version: u32) -> Result<PathBuf> {
    if let Some(bin) = installed(version) {
        return Ok(bin);
    }
    let root = format!("usr/lib/llvm-{version}");
    let (name, what) = (format!("llvm-{version}"), format!("LLVM {version}"));
    let prefix = cached(&name, &what, |prefix| {
        let mut packages = ["clang-N", "clang-tools-N", "lld-N", "llvm-N"].to_vec();
        packages.extend(["llvm-N-tools", "libclang-rt-N-dev", "clang-format-N"]);
        // Named, so that they come along even where a part of this LLVM is installed.
        packages.extend(["libllvmN", "libclang-cppN", "libclang-common-N-dev"]);
        let packages: Vec<String> = (packages.iter())
            .map(|package| package.replace('N', &version.to_string()))
            .collect();
        let packages: Vec<&str> = packages.iter().map(String::as_str).collect();
        let suite = if version >= 23 {
            Suite::Sid
        } else {
            Suite::System
        };
        debian::unpack(suite, &packages, Take::WithDependencies, prefix)?;
        debian::relocate_programs(prefix, &prefix.join(&root).join("bin"))?;
        for directory in [prefix.join(LIBRARIES), prefix.join(&root).join("lib")] {
            debian::free_libraries(&directory, &["libLLVM", "libclang-cpp"])?;
        }
        Ok(())
    })?;
    Ok(prefix.join(root).join("bin"))
}
