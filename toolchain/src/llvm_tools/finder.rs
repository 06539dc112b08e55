//! Chooses among the candidates, or checks the user's choice.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use gpu_pgo_profraw::Version;

use super::candidates::candidates;
use super::sample::SampleProfile;
use super::tools::{LlvmTools, PROFDATA, describe, setting};
use crate::process::{self, find_program};

const BIN_SETTING: &str = "GPU_PGO_LLVM_BIN";

/// Searches once for each version, and says on stderr when it passes over the likeliest tools.
#[derive(Default)]
pub struct ToolFinder {
    llvm_bin: Option<PathBuf>,
    /// By the number of the version and, for a report, by the code that it is about.
    found: RefCell<HashMap<(u32, Option<CodeTraits>), LlvmTools>>,
}

/// What decides which other release's tools can report on some code.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CodeTraits {
    pub has_mcdc: bool,
    /// The user does not choose the compiler of such code, so any release's tools may stand in.
    pub is_compiled_at_run_time: bool,
}

struct Choice {
    tools: LlvmTools,
    /// Why a more likely candidate was passed over.
    remark: Option<String>,
}

impl Choice {
    fn explained(self) -> LlvmTools {
        self.remark.iter().for_each(process::say);
        self.tools
    }
}

impl ToolFinder {
    /// `llvm_bin` is the value of `--llvm-bin`.
    pub fn new(llvm_bin: Option<PathBuf>) -> Self {
        Self {
            llvm_bin,
            found: RefCell::default(),
        }
    }

    /// The tools of the version's own release, as a compiler may not read what a later one merged.
    pub fn for_merge(&self, version: Version) -> Result<LlvmTools> {
        self.remembered((version.number(), None), || {
            self.search(version, false).map(Choice::explained)
        })
    }

    /// The same for code that was compiled at run time, whose version may be older than it says.
    pub fn for_merge_of_run_time_code(&self, version: Version) -> Result<LlvmTools> {
        let older = || {
            let number = Version::older_lookalike(version.number())?;
            let tools = self.for_merge(version.with_number(number).ok()?).ok()?;
            Some(tools.converting_to(number))
        };
        self.for_merge(version)
            .or_else(|error| older().ok_or(error))
    }

    /// The tools of the version's own release, or else of one to whose version the profiles convert.
    pub fn for_report(&self, version: Version, code: CodeTraits) -> Result<LlvmTools> {
        self.remembered((version.number(), Some(code)), || {
            let own = self.search(version, true).map(Choice::explained);
            own.or_else(|error| self.substitute(version, code).ok_or(error))
        })
    }

    /// The tools of a newer release, unless the user chose some. Older ones are tried only on code
    /// that was compiled at run time.
    fn substitute(&self, version: Version, code: CodeTraits) -> Option<LlvmTools> {
        if self.chosen().is_some() && !code.is_compiled_at_run_time {
            return None;
        }
        let newer = Version::SUPPORTED.filter(|&number| number > version.number());
        let older = Version::SUPPORTED
            .rev()
            .filter(|&number| code.is_compiled_at_run_time && number < version.number());
        newer
            .chain(older)
            .filter_map(|number| version.with_number(number).ok())
            .filter(|&other| !code.has_mcdc || version.has_same_bitmaps_as(other))
            .find_map(|other| {
                let tools = self.search(other, true).ok()?.tools;
                Some(tools.converting_to(other.number()))
            })
    }

    fn remembered(
        &self,
        key: (u32, Option<CodeTraits>),
        find: impl FnOnce() -> Result<LlvmTools>,
    ) -> Result<LlvmTools> {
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

    fn search(&self, version: Version, needs_cov: bool) -> Result<Choice> {
        let sample = SampleProfile::write(version.number())?;
        let need = format!(
            "raw profile version {}, which needs {}",
            version.number(),
            version.llvm_releases()
        );

        if let Some((tool, origin)) = self.chosen() {
            let tool = find_program(&tool).with_context(|| {
                format!("there is no program {}; correct {origin}", tool.display())
            })?;
            if !sample.is_read_by(&tool) {
                bail!(
                    "{} cannot read {need}; point {origin} at the LLVM of the compiler that built the program",
                    describe(&tool)
                );
            }
            return Ok(Choice {
                tools: LlvmTools::at(tool),
                remark: None,
            });
        }
        let mut refused: Vec<(PathBuf, String)> = Vec::new();
        for tool in candidates() {
            if refused.iter().any(|(tried, _)| *tried == tool) {
                continue;
            }
            let tools = LlvmTools::at(tool.clone());
            if !sample.is_read_by(&tool) {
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
