//! The ROCm libraries, headers and device bitcode.

mod conda_packages;
mod device_libraries;
mod from_debian;
mod installation;

pub use installation::{Release, Rocm};

use super::apt::Gone;
use super::conda;
use anyhow::{Result, bail};
use device_libraries::DeviceLibraries;
use gpu_pgo_toolchain::process::find_program;
use installation::compile_flags;
use std::path::PathBuf;

/// An installed ROCm, or the asked-for or easiest release, for use with LLVM `clang`.
pub fn find(release: Option<Release>, clang: u32) -> Result<Rocm> {
    match release {
        Some(Release::V7_2) if clang < 19 => {
            bail!("HIP 7.2's headers need clang 19 or later; take --rocm 6.3 or 6.4")
        }
        Some(Release::V6_3) => from_conda(clang),
        Some(release) => from_debian::set_up(release, clang),
        None => installed().map_or_else(|| easiest(clang), Ok),
    }
}

/// 6.3 if there is a conda tool, or else Debian's 6.4. Both need Debian to have 6.4, and once it has
/// dropped that, this is 7.2.
fn easiest(clang: u32) -> Result<Rocm> {
    let release = match conda::installer() {
        Some(_) => Release::V6_3,
        None => Release::V6_4,
    };
    match find(Some(release), clang) {
        Err(error) if error.is::<Gone>() => {
            eprintln!("note: {error:#}. Taking ROCm 7.2.");
            find(Some(Release::V7_2), clang)
        }
        outcome => outcome,
    }
}

fn installed() -> Option<Rocm> {
    let beside_hipcc = find_program("hipcc")
        .and_then(|hipcc| Some(hipcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let named = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    let root = [named, beside_hipcc, Some("/opt/rocm".into())]
        .into_iter()
        .flatten()
        .find(|root| {
            root.join("lib/libamdhip64.so").exists() && root.join("include/hip").exists()
        })?;
    Some(Rocm {
        name: "installed",
        libraries: root.join("lib"),
        clang_flags: vec![format!("--rocm-path={}", root.display())],
        root,
        loader_flags: Vec::new(),
        variables: Vec::new(),
    })
}

fn from_conda(clang: u32) -> Result<Rocm> {
    let root = conda_packages::root()?;
    let libraries = root.join("conda/lib");
    let bitcode = DeviceLibraries::of_conda()?;
    Ok(Rocm {
        name: Release::V6_3.name(),
        clang_flags: compile_flags(&root, &bitcode.readable_by(clang)?)?,
        root,
        libraries,
        // Or GNU ld would read all that HIP loads, LLVM included, which takes most of a link's time.
        loader_flags: vec!["--allow-shlib-undefined".to_owned()],
        variables: Vec::new(),
    })
}
