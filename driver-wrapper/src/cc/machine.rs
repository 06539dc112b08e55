//! Gives a plan the files and facts of the machine that we run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command_line::CommandLine;
use super::plan::Machine;
use super::rewrite::{self, Counting, Vendor};
use super::{CountingOptions, device_library};
use crate::payload;
use crate::toolchain::Toolchain;

pub struct ThisMachine<'a> {
    pub toolchain: &'a Toolchain,
    pub counting: Counting,
}

impl CountingOptions {
    pub(super) fn resolve(&self) -> Result<Counting> {
        Counting::from_options(self.counters.as_deref(), self.sample.as_deref())
            .map_err(anyhow::Error::msg)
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
        let unit = rewrite::Unit {
            vendor,
            llvm_major: self.toolchain.major,
        };
        let flags = rewrite::compile_flags(self.counting, unit, &payload::PLUGIN.path()?);
        warnings.extend(flags.note);
        Ok(flags.args)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.exists() && !path.is_dir()
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let entries = directory.read_dir().ok()?;
        Some(entries.flatten().map(|entry| entry.file_name()).collect())
    }
}
