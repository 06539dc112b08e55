//! Gives a plan the files and facts of the machine that we run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::cache::Cache;
use gpu_pgo_toolchain::{Toolchain, indexed_profile};

use super::command_line::CommandLine;
use super::counter_mode::Choices;
use super::plan::Machine;
use super::{counter_mode, device_library};
use crate::payload;

pub struct ThisMachine<'a> {
    pub toolchain: &'a Toolchain,
    pub choices: Choices,
    /// Otherwise the flags are only printed, for a build that runs the compiler itself.
    pub runs_compiler: bool,
}

impl ThisMachine<'_> {
    /// Whether neither the hook nor this process gets to see the compiler's jobs.
    fn is_bypassed(&self) -> bool {
        !self.toolchain.abilities.loads_libraries && !self.runs_compiler
    }

    fn with_hook(&self, mut flags: Vec<OsString>) -> Result<Vec<OsString>> {
        if self.toolchain.abilities.loads_libraries {
            flags.extend(counter_mode::hook_flags(&payload::HOOK.path()?));
        }
        Ok(flags)
    }
}

impl Machine for ThisMachine<'_> {
    fn runtime(&self) -> Result<PathBuf> {
        payload::RUNTIME.path()
    }

    fn header(&self) -> Result<PathBuf> {
        payload::HEADER.path()
    }

    fn device_library(&self, line: &CommandLine) -> Result<PathBuf> {
        device_library::build(self.toolchain, line)
    }

    fn counter_flags(
        &self,
        line: &CommandLine,
        vendor: Vendor,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<OsString>> {
        let flags = counter_mode::counting_flags(self.choices, &self.toolchain.abilities);
        if self.is_bypassed() {
            let counting = self.choices.counting;
            warnings.extend(counter_mode::without_hook(counting, vendor, line)?);
        }
        self.with_hook(flags)
    }

    fn profile_use_flags(&self, warnings: &mut Vec<String>) -> Result<Vec<OsString>> {
        if self.is_bypassed() {
            warnings.push(counter_mode::profile_use_without_hook());
        }
        self.with_hook(counter_mode::job_flags(
            self.choices,
            &self.toolchain.abilities,
        ))
    }

    fn file_with(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        Cache::open()?.file_with(name, contents)
    }

    fn instrumentation_of(&self, profile: &Path) -> Instrumentation {
        indexed_profile::instrumentation(profile)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.exists() && !path.is_dir()
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let entries = directory.read_dir().ok()?;
        Some(entries.flatten().map(|entry| entry.file_name()).collect())
    }
}
