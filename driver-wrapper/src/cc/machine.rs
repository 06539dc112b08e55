//! Gives a plan the files and facts of the machine that we run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::plan::{Gpu, Machine};
use super::profile::Profile;
use super::{CountingOptions, device_library};
use crate::payload;
use crate::toolchain::Toolchain;

pub struct ThisMachine<'a> {
    pub toolchain: &'a Toolchain,
    pub counting: (),
}

impl CountingOptions {
    pub(super) fn resolve(&self) -> Result<()> {
        Ok(())
    }
}

impl ThisMachine<'_> {
    pub fn cuda_flags(&self, _profile: &Profile) -> Result<Vec<OsString>> {
        Ok(Vec::new())
    }
}

impl Machine for ThisMachine<'_> {
    fn runtime(&self) -> Result<PathBuf> {
        payload::RUNTIME.path()
    }

    fn header(&self) -> Result<PathBuf> {
        payload::HEADER.path()
    }

    fn device_library(&self) -> Result<PathBuf> {
        device_library::build(self.toolchain)
    }

    fn counter_flags(
        &self,
        gpu: Gpu,
        _profile: &Profile,
        _warnings: &mut Vec<String>,
    ) -> Result<Vec<OsString>> {
        let flags = ["-Xclang=-mllvm", "-Xclang=-offload-pgo-sampling=0"]
            .map(|flag| gpu.scope().spell(flag));
        Ok(if self.toolchain.samples_blocks {
            flags.concat()
        } else {
            Vec::new()
        })
    }

    fn is_file(&self, path: &Path) -> bool {
        path.exists() && !path.is_dir()
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let entries = directory.read_dir().ok()?;
        Some(entries.flatten().map(|entry| entry.file_name()).collect())
    }
}
