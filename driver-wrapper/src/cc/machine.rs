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
        let abilities = &self.toolchain.abilities;
        let mut flags = counter_mode::counting_flags(self.choices, abilities);
        if abilities.loads_libraries {
            flags.extend(counter_mode::hook_flags(&payload::HOOK.path()?));
        } else if !self.runs_compiler {
            warnings.extend(counter_mode::without_hook(
                self.choices.counting,
                vendor,
                line,
            )?);
        }
        Ok(flags)
    }

    fn profile_use_flags(&self, warnings: &mut Vec<String>) -> Result<Vec<OsString>> {
        let abilities = &self.toolchain.abilities;
        let mut flags = counter_mode::job_flags(self.choices, abilities);
        if abilities.loads_libraries {
            flags.extend(counter_mode::hook_flags(&payload::HOOK.path()?));
        } else if !self.runs_compiler {
            warnings.push(counter_mode::profile_use_without_hook());
        }
        Ok(flags)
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
