//! The tools of one LLVM release.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

pub const PROFDATA: &str = "llvm-profdata";

#[derive(Clone)]
pub struct LlvmTools {
    pub profdata: PathBuf,
    /// If they are of another release than the profiles: the version to convert those to.
    pub convert_to: Option<u32>,
}

/// The path in an environment variable, unless that is empty.
pub fn setting(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The path, and the release if the tool tells it.
pub fn describe(tool: &Path) -> String {
    let release = || {
        // Before LLVM 17, llvm-profdata refuses the option unless a subcommand comes first.
        let output = [&["--version"][..], &["show", "--version"]]
            .into_iter()
            .find_map(|arguments| process::capture(Command::new(tool).args(arguments)).ok())?;
        let text = String::from_utf8_lossy(&output.stdout);
        Some(
            text.split_once("LLVM version ")?
                .1
                .split_whitespace()
                .next()?
                .to_owned(),
        )
    };
    match release() {
        Some(release) => format!("{} (LLVM {release})", tool.display()),
        None => tool.display().to_string(),
    }
}

impl LlvmTools {
    pub(super) fn at(profdata: PathBuf) -> Self {
        Self {
            profdata,
            convert_to: None,
        }
    }

    pub(super) fn converting_to(self, number: u32) -> Self {
        Self {
            convert_to: Some(number),
            ..self
        }
    }

    /// Another tool of the same release: beside `llvm-profdata-22` stands `llvm-cov-22`.
    pub fn sibling(&self, name: &str) -> Option<PathBuf> {
        let real = self.profdata.canonicalize().ok();
        real.iter().chain([&self.profdata]).find_map(|profdata| {
            let suffix = profdata.file_name()?.to_str()?.strip_prefix(PROFDATA)?;
            Some(profdata.with_file_name(format!("{name}{suffix}")))
                .filter(|tool| process::is_program(tool))
        })
    }

    /// The `llvm-cov` that `LLVM_COV` names, or else this release's.
    pub fn cov(&self) -> Result<PathBuf> {
        setting("LLVM_COV")
            .or_else(|| self.sibling("llvm-cov"))
            .with_context(|| {
                format!(
                    "there is no llvm-cov beside {}; install it, or name it in LLVM_COV",
                    self.profdata.display()
                )
            })
    }
}
