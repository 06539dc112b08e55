//! ROCm's device libraries. They are bitcode, which no clang older than its writer can read.

use super::conda_packages;
use crate::setup::apt::{self, Gone, Suite, Take};
use crate::setup::{cached, conda};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// The oldest that Debian has, which every clang that we support reads. They predate gfx950 and
/// code object version 6.
const OLDEST: u32 = 17;

pub struct DeviceLibraries {
    folder: PathBuf,
    /// The LLVM that wrote them.
    llvm: u32,
}

impl DeviceLibraries {
    /// Where Debian's package of them lies once it is unpacked into `prefix`.
    pub fn below(prefix: &Path, llvm: u32) -> Self {
        let folder = format!("usr/lib/llvm-{llvm}/lib/clang/{llvm}/amdgcn/bitcode");
        Self {
            folder: prefix.join(folder),
            llvm,
        }
    }

    pub fn of_conda() -> Result<Self> {
        Ok(Self {
            folder: conda_packages::root()?.join("conda/lib/amdgcn/bitcode"),
            llvm: conda_packages::LLVM,
        })
    }

    pub fn unpack(suite: Suite, llvm: u32, prefix: &Path) -> Result<()> {
        let package = format!("rocm-device-libs-{llvm}");
        apt::unpack(suite, &[&package], Take::Alone, prefix)?;
        let folder = Self::below(prefix, llvm).folder;
        ensure!(folder.exists(), "{package} has no {}", folder.display());
        Ok(())
    }

    /// The folder of these, or of older ones if clang `version` cannot read these.
    pub fn readable_by(&self, version: u32) -> Result<PathBuf> {
        if self.llvm <= version {
            return Ok(self.folder.clone());
        }
        if conda_packages::LLVM <= version && conda::installer().is_some() {
            match Self::of_conda() {
                // They are set up with the rest of 6.3, which needs headers from Debian.
                Err(error) if error.is::<Gone>() => {}
                outcome => return Ok(outcome?.folder),
            }
        }
        let name = format!("device-libraries-{OLDEST}");
        let prefix = cached(&name, "older device libraries", |prefix| {
            Self::unpack(Suite::Trixie, OLDEST, prefix)
        })?;
        Ok(Self::below(&prefix, OLDEST).folder)
    }
}
