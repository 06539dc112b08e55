//! The ROCm libraries, headers and device bitcode.

use super::debian::{self, Suite, Take};
use super::{cached, conda, entries, rocm_debian};
use crate::process;
use anyhow::Result;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Release {
    /// conda-forge's, which runs on the system's C library.
    V6_3,
    /// Debian sid's, with OpenCL.
    V6_4,
}

pub struct Rocm {
    /// Tells apart the environments made for different installations.
    pub name: &'static str,
    /// Holds `include` and `lib`.
    pub root: PathBuf,
    /// Holds `libamdhip64.so`.
    pub libraries: PathBuf,
    /// What clang needs to build and link HIP programs with it.
    pub clang_flags: Vec<String>,
    /// What its programs need in their environment.
    pub variables: Vec<(&'static str, PathBuf)>,
}

/// An installed ROCm, or the asked-for or easiest release.
pub fn find(release: Option<Release>) -> Result<Rocm> {
    match release {
        Some(Release::V6_3) => from_conda(),
        Some(Release::V6_4) => rocm_debian::set_up(),
        None => match installed() {
            Some(rocm) => Ok(rocm),
            None if conda::installer().is_some() => from_conda(),
            None => rocm_debian::set_up(),
        },
    }
}

fn installed() -> Option<Rocm> {
    let beside_hipcc = process::find("hipcc")
        .and_then(|hipcc| Some(hipcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
    let named = std::env::var_os("ROCM_PATH").map(PathBuf::from);
    let root = [named, beside_hipcc, Some("/opt/rocm".into())]
        .into_iter()
        .flatten()
        .find(|root| {
            root.join("lib/libamdhip64.so").exists() && root.join("include/hip").exists()
        })?;
    let libraries = root.join("lib");
    let mut clang_flags = vec![format!("--rocm-path={}", root.display())];
    clang_flags.extend(link_flags(&libraries));
    Some(Rocm {
        name: "installed",
        root,
        libraries,
        clang_flags,
        variables: Vec::new(),
    })
}

/// Flags that find libraries at link time and at run time. In a configuration file they are not
/// linker inputs, as `-Wl,` flags would be; the `$` says so to clang 20 and later.
pub(super) fn link_flags(libraries: &Path) -> Vec<String> {
    let libraries = libraries.display();
    vec![format!("-L{libraries}"), format!("$-Wl,-rpath,{libraries}")]
}

/// Debian's HIP and rocPRIM headers; conda-forge has none.
fn headers() -> Result<PathBuf> {
    let prefix = cached("hip-headers", "the HIP and rocPRIM headers", |prefix| {
        let packages = ["libamdhip64-dev", "librocprim-dev"];
        debian::unpack(Suite::Sid, &packages, Take::Alone, prefix)
    })?;
    Ok(prefix.join("usr/include"))
}

/// Makes `root` look like a ROCm installation, from parts that lie elsewhere.
pub(super) fn assemble(root: &Path, hsa_headers: &Path, libraries: &Path) -> Result<()> {
    fs::create_dir_all(root.join("include"))?;
    fs::create_dir_all(root.join("lib"))?;
    let link_into = |folder: &str, target: &Path| {
        symlink(
            target,
            root.join(folder)
                .join(target.file_name().unwrap_or_default()),
        )
    };
    link_into("include", hsa_headers)?;
    for folder in entries(&headers()?)? {
        link_into("include", &folder)?;
    }
    // Only ROCm's own: the folder goes on search paths, where another libstdc++ would do harm.
    for library in entries(libraries)? {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        let stems = ["libamd", "libhsa-", "libhiprtc", "libOpenCL"];
        if stems.iter().any(|stem| name.starts_with(stem)) {
            link_into("lib", &library)?;
        }
    }
    Ok(())
}

/// The flags for an [`assemble`]d installation.
pub(super) fn compile_flags(root: &Path, bitcode: &Path) -> Vec<String> {
    let shim = Path::new(env!("CARGO_MANIFEST_DIR")).join("hip-compat");
    vec![
        format!("--rocm-path={}", root.display()),
        format!("--rocm-device-lib-path={}", bitcode.display()),
        "--hip-version=6.4.3".to_owned(),
        format!("-isystem{}", shim.display()),
        format!("-idirafter{}", root.join("include").display()),
    ]
}

fn from_conda() -> Result<Rocm> {
    let root = cached("rocm-6.3", "ROCm 6.3", |root| {
        let packages = [
            "hip-runtime-amd=6.3.3",
            "rocr-runtime=6.3.3",
            "rocm-comgr=6.3.3",
            "rocm-device-libs",
        ];
        let prefix = root.join("conda");
        conda::install(&packages, &prefix)?;
        assemble(root, &prefix.join("include/hsa"), &prefix.join("lib"))
    })?;
    let libraries = root.join("conda/lib");
    let mut clang_flags = compile_flags(&root, &libraries.join("amdgcn/bitcode"));
    clang_flags.extend(link_flags(&libraries));
    Ok(Rocm {
        name: "6.3",
        root,
        libraries,
        clang_flags,
        variables: Vec::new(),
    })
}
