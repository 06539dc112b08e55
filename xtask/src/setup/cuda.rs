//! The CUDA toolkit: enough of it for clang to build programs, which needs no GPU.

use super::{cached, conda};
use anyhow::Result;
use gpu_pgo_toolchain::process::find_program;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Release {
    #[value(name = "12")]
    V12 = 12,
    #[value(name = "13")]
    V13 = 13,
}

impl Release {
    /// The one that is fetched. The first of 13, since a driver cannot compile a later toolkit's PTX.
    fn version(self) -> &'static str {
        match self {
            Self::V12 => "12.9",
            Self::V13 => "13.0",
        }
    }
}

const PACKAGES: [&str; 9] = [
    "cuda-nvcc-tools",
    "cuda-nvvm-tools",
    "cuda-nvvm-impl",
    "cuda-crt-dev_linux-64",
    "cuda-cudart-dev",
    "cuda-cudart-static",
    "cuda-cccl",
    "libcurand-dev",
    "cuda-driver-dev",
];

fn installed(release: Option<Release>) -> Option<PathBuf> {
    let beside_ptxas = find_program("ptxas")
        .and_then(|ptxas| Some(ptxas.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let named = std::env::var_os("CUDA_PATH").map(PathBuf::from);
    let is_wanted = |root: &PathBuf| {
        let runtime = |release| root.join(format!("lib64/libcudart.so.{}", release as u32));
        release.is_none_or(|release| runtime(release).exists())
    };
    [named, beside_ptxas, Some("/usr/local/cuda".into())]
        .into_iter()
        .flatten()
        .filter(is_wanted)
        .find(|root| root.join("nvvm").exists() && root.join("lib64/libcudart_static.a").exists())
}

/// The folder for `--cuda-path`, or none where there is neither a toolkit nor a way to fetch one.
/// Without a `release`, any that is installed will do.
pub fn find(release: Option<Release>) -> Result<Option<PathBuf>> {
    if let Some(root) = installed(release) {
        return Ok(Some(root));
    }
    if release.is_none() && conda::installer().is_none() {
        eprintln!("note: HIP only. For CUDA, install a toolkit, or micromamba to fetch one.");
        return Ok(None);
    }
    let version = release.unwrap_or(Release::V12).version();
    let (name, what) = (format!("cuda-{version}"), format!("CUDA {version}"));
    let root = cached(&name, &what, |root| {
        let pin = format!("cuda-version={version}");
        conda::install(&[&[&*pin], &PACKAGES[..]].concat(), &root.join("conda"))?;
        symlink("conda/bin", root.join("bin"))?;
        symlink("conda/nvvm", root.join("nvvm"))?;
        symlink("conda/targets/x86_64-linux/include", root.join("include"))?;
        Ok(symlink(
            "conda/targets/x86_64-linux/lib",
            root.join("lib64"),
        )?)
    })?;
    Ok(Some(root))
}
