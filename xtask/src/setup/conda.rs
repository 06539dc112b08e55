//! conda-forge packages, installed into a private prefix.

use anyhow::{Context, Result};
use gpu_pgo_toolchain::process::{capture, find_program};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn installer() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(find_program)
}

pub fn install(packages: &[&str], prefix: &Path) -> Result<()> {
    let installer = installer().context("none of micromamba, mamba and conda is on PATH")?;
    eprintln!("  fetching {}", packages.join(" "));
    capture(
        Command::new(installer)
            .args(["create", "-q", "-y", "--override-channels"])
            .args(["-c", "conda-forge", "-p"])
            .arg(prefix)
            .args(packages),
    )?;
    Ok(())
}
