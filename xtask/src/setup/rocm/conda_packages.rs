//! conda-forge's ROCm 6.3, with Debian's headers.

use super::installation::{Release, assemble};
use crate::folders::entries;
use crate::setup::apt::{self, Take};
use crate::setup::{cached, conda};
use anyhow::Result;
use std::path::PathBuf;

/// The LLVM with which conda-forge built the packages below.
pub const LLVM: u32 = 19;

/// The installation, whose folder `conda` holds the packages.
pub fn root() -> Result<PathBuf> {
    cached("rocm-6.3", "ROCm 6.3", |root| {
        let packages = [
            "hip-runtime-amd=6.3.3",
            "rocr-runtime=6.3.3",
            "rocm-comgr=6.3.3",
            "rocm-device-libs=6.4.3",
        ];
        let prefix = root.join("conda");
        let mut headers = entries(&headers()?)?;
        conda::install(&packages, &prefix)?;
        headers.push(prefix.join("include/hsa"));
        assemble(root, &headers, &prefix.join("lib"))
    })
}

/// Debian's HIP and rocPRIM headers, for use with 6.3: conda-forge has none, and 6.4 is the nearest.
fn headers() -> Result<PathBuf> {
    let prefix = cached("hip-headers", "the HIP and rocPRIM headers", |prefix| {
        let packages = ["libamdhip64-dev", "librocprim-dev"];
        let suite = apt::suite_with_rocm(Release::V6_4.name())?;
        apt::unpack(suite, &packages, Take::Alone, prefix)
    })?;
    Ok(prefix.join("usr/include"))
}
