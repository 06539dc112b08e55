//! What a compiler is and what it can do, asked once and then cached.
//!
//! The command may be a script, `hipcc` or a vendor's build, and a vendor's `22.0.0git` is neither
//! 21 nor 22. So no name or version decides anything: the command's own job list names the real
//! clang, and that clang's output tells the rest.

pub mod cache;
mod driver;
mod file_identity;
pub mod files;
mod findings;
pub mod indexed_profile;
pub mod job;
pub mod llvm_tools;
pub mod overwrite;
pub mod process;
pub mod response_file;
mod trials;
pub mod workarounds;

pub use driver::Driver;
pub use file_identity::FileIdentity;
pub use trials::Abilities;

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use cache::{Cache, stamp};

/// The releases that are tested: for messages, and for the names under which compilers are installed.
pub const TESTED_RELEASES: RangeInclusive<u32> = 18..=24;

#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    pub driver: Driver,
    pub abilities: Abilities,
}

impl Toolchain {
    /// The toolchain behind a compiler command. One that we cannot work with is an error of one line.
    pub fn probe(compiler: impl AsRef<OsStr>) -> Result<Self> {
        let name = compiler.as_ref();
        let refusal = |fault: String| {
            anyhow!(
                "{} {fault}; gpu-pgo works with {}",
                name.display(),
                tested_releases()
            )
        };
        let program = process::find_program(name)
            .with_context(|| format!("cannot find the compiler {}", name.display()))?;
        let cache = Cache::open()?;
        let driver = Driver::of(&cache, &std::path::absolute(program)?)?
            .ok_or_else(|| refusal("is not clang".into()))?;
        let abilities = Abilities::of(&cache, &driver)?.map_err(refusal)?;
        Ok(Self { driver, abilities })
    }

    /// Changes when the compiler is replaced: part of the cache key of whatever it builds.
    pub fn identity(&self) -> u64 {
        stamp(&self.driver.clang)
    }

    /// An LLVM tool that belongs to this compiler, such as `llvm-profdata`.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let versioned = format!("{name}-{}", self.abilities.major);
        let clang = &self.driver.clang;
        let real_clang = clang.canonicalize().unwrap_or_else(|_| clang.clone());
        [&real_clang, clang]
            .into_iter()
            .flat_map(|clang| [clang.with_file_name(name), clang.with_file_name(&versioned)])
            .find(|path| process::is_program(path))
            .or_else(|| process::find_program(&versioned))
            .with_context(|| {
                format!(
                    "there is no {name} beside {}, and no {versioned} on PATH",
                    clang.display()
                )
            })
    }
}

pub fn tested_releases() -> String {
    format!(
        "clang {} to {}",
        TESTED_RELEASES.start(),
        TESTED_RELEASES.end()
    )
}

/// `clang` or `clang++` as it is on `PATH`; Debian, for one, may have only `clang++-22`.
pub fn default_compiler(name: &str) -> OsString {
    let versioned = TESTED_RELEASES.rev().map(|major| format!("{name}-{major}"));
    let mut names = [name.to_owned()].into_iter().chain(versioned);
    names
        .find(|name| process::find_program(name).is_some())
        .unwrap_or(name.to_owned())
        .into()
}
