//! Finds the `llvm-profdata` and `llvm-cov` that read a given raw profile version.
//!
//! A release reads only its own version, and vendors' version numbers tell little, so each
//! candidate is tried on a sample.

use std::cell::RefCell;
use std::cmp::Reverse;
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
    found: RefCell<HashMap<(u32, Option<Need>), Tools>>,
}

/// What limits the tools that can stand in for those of a profile's own version.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Need {
    pub has_mcdc: bool,
    /// Such code cannot tell version 9 from 10, and its compiler is not the user's choice.
    pub is_compiled_at_run_time: bool,
}

struct Choice {
    tools: Tools,
    /// Why a more likely candidate was passed over.
    remark: Option<String>,
}

impl Choice {
    fn explained(self) -> Tools {
        self.remark.iter().for_each(process::say);
        self.tools
    }
}

#[derive(Clone)]
pub struct Tools {
    pub profdata: PathBuf,
    /// They read only this other version, to which the profiles must be brought.
    pub convert_to: Option<u32>,
}

fn setting(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

impl Finder {
    /// For a profile that the compiler is to read, which may know no other release's format.
    pub fn tools(&self, raw_version: u32) -> Result<Tools> {
        self.remembered((raw_version, None), || {
            self.search(raw_version, false).map(Choice::explained)
        })
    }

    /// The same for code that was compiled at run time, which says 10 also where it is 9.
    pub fn tools_for_run_time_code(&self, raw_version: u32) -> Result<Tools> {
        self.tools(raw_version).or_else(|error| {
            let older = (raw_version == 10).then(|| self.tools(9).ok()).flatten();
            Ok(Tools {
                convert_to: Some(9),
                ..older.ok_or(error)?
            })
        })
    }

    /// A report can also do with tools of another release, to whose version the profiles are brought.
    pub fn tools_for_report(&self, raw_version: u32, need: Need) -> Result<Tools> {
        self.remembered((raw_version, Some(need)), || {
            let own = self.search(raw_version, true).map(Choice::explained);
            own.or_else(|error| self.substitute(raw_version, need).ok_or(error))
        })
    }

    fn substitute(&self, raw_version: u32, need: Need) -> Option<Tools> {
        let is_guess = need.is_compiled_at_run_time;
        if self.chosen().is_some() && !is_guess {
            return None;
        }
        let newer = Version::SUPPORTED.filter(|&number| number > raw_version);
        let older = Version::SUPPORTED
            .rev()
            .filter(|&number| is_guess && number < raw_version);
        // With version 10, LLVM changed what each bit of an MC/DC bitmap stands for.
        let keeps_meaning = |number: &u32| !need.has_mcdc || (*number < 10) == (raw_version < 10);
        let mut numbers = newer.chain(older).filter(keeps_meaning);
        numbers.find_map(|number| {
            Some(Tools {
                convert_to: Some(number),
                ..self.search(number, true).ok()?.tools
            })
        })
    }

    fn remembered(
        &self,
        key: (u32, Option<Need>),
        find: impl FnOnce() -> Result<Tools>,
    ) -> Result<Tools> {
        if let Some(tools) = self.found.borrow().get(&key) {
            return Ok(tools.clone());
        }
        let tools = find()?;
        self.found.borrow_mut().insert(key, tools.clone());
        Ok(tools)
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

    fn search(&self, raw_version: u32, needs_cov: bool) -> Result<Choice> {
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
            return Ok(Choice {
                tools: Tools::at(tool),
                remark: None,
            });
        }
        let mut refused: Vec<(PathBuf, String)> = Vec::new();
        for tool in candidates() {
            if refused.iter().any(|(tried, _)| *tried == tool) {
                continue;
            }
            let tools = Tools::at(tool.clone());
            if !reads_sample(&tool) {
                refused.push((tool, format!("cannot read {need}")));
            } else if needs_cov && tools.cov().is_err() {
                refused.push((tool, "has no llvm-cov beside it".to_owned()));
            } else {
                let remark = refused.first().map(|(first, fault)| {
                    format!("{} {fault}; using {}", describe(first), tool.display())
                });
                return Ok(Choice { tools, remark });
            }
        }
        let tried: String = refused
            .iter()
            .map(|(tool, fault)| format!("\n  tried {}, which {fault}", describe(tool)))
            .collect();
        bail!(
            "found no {PROFDATA} that reads {need}; put the one of the compiler that built the program \
             on PATH, or name its directory with --llvm-bin. AMD's core packages lack it and llvm-cov: \
             install rocm-llvm-dev, or your distribution's LLVM of that release{tried}"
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
    let folders: Vec<_> = std::env::split_paths(&path).collect();
    let on_path: Vec<_> = folders.iter().map(|bin| bin.join(PROFDATA)).collect();
    let of_compilers = COMPILERS
        .into_iter()
        .filter_map(|compiler| Toolchain::probe(compiler).ok()?.tool(PROFDATA).ok());
    let rocm = setting("ROCM_PATH").unwrap_or_else(|| "/opt/rocm".into());
    let of_rocm = [rocm.join("llvm/bin").join(PROFDATA)];
    let versioned = std::iter::once(folders).flat_map(|folders| versioned_in(&folders));
    std::iter::once(PathBuf::from(PROFDATA))
        .chain(of_compilers)
        .chain(of_rocm)
        .chain(on_path)
        .chain(versioned)
        .filter_map(find_program)
}

/// Such as `llvm-profdata-22`, the highest number first.
fn versioned_in(folders: &[PathBuf]) -> Vec<PathBuf> {
    let entries = folders
        .iter()
        .flat_map(|folder| folder.read_dir())
        .flatten();
    let numbered = |path: PathBuf| {
        let suffix = path.file_name()?.to_str()?.strip_prefix(PROFDATA)?;
        Some((suffix.strip_prefix('-')?.parse::<u32>().ok()?, path))
    };
    let mut tools: Vec<_> = entries
        .filter_map(|entry| numbered(entry.ok()?.path()))
        .collect();
    tools.sort_by_key(|&(number, _)| Reverse(number));
    tools.into_iter().map(|(_, path)| path).collect()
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
    fn at(profdata: PathBuf) -> Self {
        Self {
            profdata,
            convert_to: None,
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
