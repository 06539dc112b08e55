//! Finds the `llvm-profdata` and `llvm-cov` that read a given raw profile version.
//!
//! A release reads only its own version, and vendors' version numbers tell little, so each
//! candidate is tried on a sample.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use gpu_pgo_profraw::{Profile, Record, Sections, Version};

use super::formats::mapping::name_ref;
use super::kind;
use crate::process::{self, find_program};
use crate::toolchain::Toolchain;

const PROFDATA: &str = "llvm-profdata";
const BIN_SETTING: &str = "GPU_PGO_LLVM_BIN";
pub const COMPILERS: [&str; 4] = ["clang++", "amdclang++", "hipcc", "clang"];

#[derive(clap::Args, Default)]
pub struct Finder {
    /// Take llvm-profdata and llvm-cov from this directory [default: $GPU_PGO_LLVM_BIN, or any that fit]
    #[arg(long, value_name = "DIR")]
    llvm_bin: Option<PathBuf>,
    #[arg(skip)]
    found: RefCell<HashMap<u32, Tools>>,
}

#[derive(Clone)]
pub struct Tools {
    pub profdata: PathBuf,
    /// They read only this newer version, to which the profiles must be brought.
    pub convert_to: Option<u32>,
}

fn setting(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

impl Finder {
    pub fn tools(&self, raw_version: u32) -> Result<Tools> {
        if let Some(tools) = self.found.borrow().get(&raw_version) {
            return Ok(tools.clone());
        }
        let tools = Tools {
            profdata: self.search(raw_version)?,
            convert_to: None,
        };
        self.found.borrow_mut().insert(raw_version, tools.clone());
        Ok(tools)
    }

    /// For code that ROCm's own compiler built, whose tools may not be installed.
    pub fn tools_or_newer(&self, raw_version: u32) -> Result<Tools> {
        self.tools(raw_version).or_else(|error| {
            let mut newer = Version::SUPPORTED.filter(|&number| number > raw_version);
            let tools = newer.find_map(|number| {
                Some(Tools {
                    convert_to: Some(number),
                    ..self.tools(number).ok()?
                })
            });
            tools.ok_or(error)
        })
    }

    /// The tool that the user asked for, and how they asked.
    fn chosen(&self) -> Option<(PathBuf, &'static str)> {
        let option = self
            .llvm_bin
            .as_ref()
            .map(|bin| (bin.join(PROFDATA), "--llvm-bin"));
        option
            .or_else(|| Some((setting(BIN_SETTING)?.join(PROFDATA), BIN_SETTING)))
            .or_else(|| Some((setting("LLVM_PROFDATA")?, "LLVM_PROFDATA")))
    }

    fn search(&self, raw_version: u32) -> Result<PathBuf> {
        let sample = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
        std::fs::write(&sample, sample_profile(raw_version)?)?;
        let reads_sample = |tool: &Path| {
            process::capture(Command::new(tool).arg("show").arg(sample.path())).is_ok()
        };
        let need = format!(
            "raw profile version {raw_version}, which needs {}",
            kind::llvm_releases(raw_version)
        );

        if let Some((tool, origin)) = self.chosen() {
            let tool = find_program(&tool).with_context(|| {
                format!("there is no program {}; correct {origin}", tool.display())
            })?;
            if !reads_sample(&tool) {
                bail!(
                    "{} cannot read {need}; point {origin} at the LLVM of the compiler that built the program",
                    describe(&tool)
                );
            }
            return Ok(tool);
        }
        let mut refused = Vec::new();
        for tool in candidates() {
            if refused.contains(&tool) {
                continue;
            }
            if reads_sample(&tool) {
                if let Some(first) = refused.first() {
                    process::say(format_args!(
                        "{} cannot read {need}; using {}",
                        describe(first),
                        tool.display()
                    ));
                }
                return Ok(tool);
            }
            refused.push(tool);
        }
        let tried: String = refused
            .iter()
            .map(|tool| format!("\n  tried {}", describe(tool)))
            .collect();
        bail!(
            "found no {PROFDATA} that reads {need}; put the one of the compiler that built the program \
             on PATH, or name its directory with --llvm-bin{tried}"
        )
    }
}

/// One function, `f`, with one counter.
fn sample_profile(raw_version: u32) -> Result<Vec<u8>> {
    let version = Version::new(raw_version.into())?;
    let record = Record {
        name_ref: name_ref("f"),
        counter_count: 1,
        ..Record::default()
    };
    let mut sections = Sections {
        names: b"\x01\x00f".into(),
        ..Sections::default()
    };
    sections.records.bytes = record.encode(version).into();
    sections.counters.bytes = vec![0; 8].into();
    Ok(Profile::from_memory(version, sections)?.encode())
}

/// From the most likely to the least; the costly ones are looked for only when needed.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path: Vec<_> = std::env::split_paths(&path)
        .map(|bin| bin.join(PROFDATA))
        .collect();
    let of_compilers = COMPILERS
        .into_iter()
        .filter_map(|compiler| Toolchain::probe(compiler).ok()?.tool(PROFDATA).ok());
    let of_rocm = setting("ROCM_PATH").map(|rocm| rocm.join("llvm/bin").join(PROFDATA));
    let versioned = (19..=23)
        .rev()
        .map(|major| PathBuf::from(format!("{PROFDATA}-{major}")));
    std::iter::once(PathBuf::from(PROFDATA))
        .chain(of_compilers)
        .chain(of_rocm)
        .chain(on_path)
        .chain(versioned)
        .filter_map(find_program)
}

/// The path, and the release if the tool tells it.
pub fn describe(tool: &Path) -> String {
    let release = || {
        // Before LLVM 17, only the subcommands of llvm-profdata knew the option.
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

impl Tools {
    /// Another tool of the same release: beside `llvm-profdata-22` stands `llvm-cov-22`.
    pub fn sibling(&self, name: &str) -> Option<PathBuf> {
        let real = self.profdata.canonicalize().ok();
        real.iter().chain([&self.profdata]).find_map(|profdata| {
            let suffix = profdata.file_name()?.to_str()?.strip_prefix(PROFDATA)?;
            Some(profdata.with_file_name(format!("{name}{suffix}")))
                .filter(|tool| process::is_program(tool))
        })
    }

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
