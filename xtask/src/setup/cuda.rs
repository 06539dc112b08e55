//! The CUDA toolkit: enough of it for clang to build programs, which needs no GPU.

use super::{cached, conda};
use anyhow::Result;
use gpu_pgo_toolchain::process::find_program;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

const PACKAGES: [&str; 10] = [
    "cuda-version=12.9",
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

fn installed() -> Option<PathBuf> {
    let beside_ptxas = find_program("ptxas")
        .and_then(|ptxas| Some(ptxas.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let named = std::env::var_os("CUDA_PATH").map(PathBuf::from);
    [named, beside_ptxas, Some("/usr/local/cuda".into())]
        .into_iter()
        .flatten()
        .find(|root| root.join("nvvm").exists() && root.join("lib64/libcudart_static.a").exists())
}

/// The folder for `--cuda-path`, or none where there is neither a toolkit nor a way to fetch one.
pub fn find() -> Result<Option<PathBuf>> {
    if let Some(root) = installed() {
        return Ok(Some(root));
    }
    if conda::installer().is_none() {
        eprintln!("note: HIP only. For CUDA, install a toolkit, or micromamba to fetch one.");
        return Ok(None);
    }
    let root = cached("cuda-12.9", "CUDA 12.9", |root| {
        conda::install(&PACKAGES, &root.join("conda"))?;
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
