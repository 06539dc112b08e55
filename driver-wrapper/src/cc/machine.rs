//! Gives a plan the files and facts of the machine that we run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::vendor::Vendor;

use super::command_line::CommandLine;
use super::plan::Machine;
use super::{CountingOptions, device_library, rewrite};
use crate::payload;
use crate::toolchain::Toolchain;

pub struct ThisMachine<'a> {
    pub toolchain: &'a Toolchain,
    pub counting: Counting,
    /// Otherwise the flags are only printed, for a build that runs the compiler itself.
    pub runs_compiler: bool,
}

impl CountingOptions {
    pub(super) fn resolve(&self) -> Result<Counting> {
        rewrite::counting(self.counters.as_deref(), self.sample.as_deref())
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

    fn counter_flags(&self, vendor: Vendor, warnings: &mut Vec<String>) -> Result<Vec<OsString>> {
        let abilities = &self.toolchain.abilities;
        let mut flags = rewrite::job_flags(self.counting, abilities);
        if abilities.loads_libraries {
            flags.extend(rewrite::hook_flags(&payload::HOOK.path()?));
        } else if !self.runs_compiler {
            warnings.extend(rewrite::without_hook(self.counting, vendor)?);
        }
        Ok(flags)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.exists() && !path.is_dir()
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let entries = directory.read_dir().ok()?;
        Some(entries.flatten().map(|entry| entry.file_name()).collect())
    }
}
