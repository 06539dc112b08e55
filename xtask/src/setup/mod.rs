//! Finds installed toolchains, and unpacks missing ones into a cache. Nothing needs root.

pub mod amd_clang;
pub mod apt;
mod conda;
pub mod cuda;
mod debian;
pub mod extras;
pub mod hipcc;
pub mod llvm;
pub mod openmp;
mod pypi;
mod readers;
pub mod rocm;
pub mod static_clang;

use anyhow::{Context, Result, bail};
use gpu_pgo_toolchain::process::find_program;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Instant;

/// Where downloaded toolchains are kept.
pub fn cache() -> Result<PathBuf> {
    let setting = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    if let Some(directory) = setting("GPU_PGO_TOOLCHAINS") {
        return Ok(std::path::absolute(directory)?);
    }
    let base = setting("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&setting("HOME")?).join(".cache")))
        .context("no place for toolchains: set HOME or GPU_PGO_TOOLCHAINS")?;
    Ok(base.join("gpu-pgo-toolchains"))
}

/// The cache's folder `name`, which `fill` makes if no earlier run finished doing so.
pub fn cached(name: &str, what: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = cache()?;
    let (prefix, finished) = (cache.join(name), cache.join(name).join(".finished"));
    if finished.exists() {
        return Ok(prefix);
    }
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(format!(".{name}.lock")))?;
    lock.lock()?;
    if !finished.exists() {
        eprintln!("Setting up {what} in {}", prefix.display());
        let start = Instant::now();
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        fill(&prefix).with_context(|| format!("cannot set up {what}"))?;
        fs::write(finished, "")?;
        eprintln!("  ready in {} s", start.elapsed().as_secs());
    }
    Ok(prefix)
}

/// Stops, naming the Debian packages to install, unless the host can compile and link C++.
pub fn require_host_tools() -> Result<()> {
    let missing: Vec<&str> = [("g++", "g++"), ("objcopy", "binutils")]
        .into_iter()
        .filter(|(program, _)| find_program(program).is_none())
        .map(|(_, package)| package)
        .collect();
    if !missing.is_empty() {
        let packages = missing.join(" ");
        bail!("missing: {packages}. Install with `sudo apt-get install {packages}`");
    }
    Ok(())
}
