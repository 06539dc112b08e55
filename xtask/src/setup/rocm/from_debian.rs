//! ROCm from whichever suite of Debian has the release. Its programs run on that suite's C library,
//! which comes along.

use super::device_libraries::DeviceLibraries;
use super::installation::{self, HipVersion, Release, Rocm};
use crate::folders::entries;
use crate::setup::apt::{self, Take};
use crate::setup::cached;
use crate::setup::debian::{self, LIBRARIES};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;

const PACKAGES: [&str; 6] = [
    "libamdhip64-dev",
    "libhsa-runtime-dev",
    "librocprim-dev",
    "rocm-opencl-icd",
    "ocl-icd-opencl-dev",
    "libdrm-dev",
];
const OPENCL_OPTIONS: &str = "opencl.cfg";

pub fn set_up(release: Release, clang: u32) -> Result<Rocm> {
    let name = release.name();
    let root = cached(&format!("rocm-{name}"), &format!("ROCm {name}"), |root| {
        install(name, root)
    })?;
    let prefix = root.join("debian");
    let bitcode = DeviceLibraries::below(&prefix, builder(&prefix)?).readable_by(clang)?;
    let libraries = root.join("lib");
    let mut loader_flags = Vec::new();
    if let Some(loader) = debian::loader(&prefix) {
        loader_flags = vec![
            format!("--dynamic-linker={}", loader.display()),
            "--disable-new-dtags".to_owned(),
            format!("-rpath={}", prefix.join(LIBRARIES).display()),
            "--allow-shlib-undefined".to_owned(),
        ];
    }
    let opencl_options = match release {
        Release::V6_4 => format!("-Wf,--config={}", root.join(OPENCL_OPTIONS).display()),
        _ => String::new(),
    };
    Ok(Rocm {
        name,
        libraries,
        clang_flags: installation::compile_flags(&root, &bitcode)?,
        loader_flags,
        variables: vec![
            ("OCL_ICD_VENDORS", root.join("vendors")),
            ("AMD_OCL_BUILD_OPTIONS", opencl_options.into()),
        ],
        root,
    })
}

/// The LLVM with which Debian built this ROCm, and which came with it.
fn builder(prefix: &Path) -> Result<u32> {
    let folders = entries(&prefix.join("usr/lib"))?;
    let names = folders.iter().filter_map(|path| path.file_name()?.to_str());
    (names.filter_map(|name| name.strip_prefix("llvm-")?.parse().ok()))
        .max()
        .context("no LLVM came with Debian's ROCm")
}

fn install(release: &str, root: &Path) -> Result<()> {
    let prefix = root.join("debian");
    let suite = apt::suite_with_rocm(release)?;
    apt::unpack(suite, &PACKAGES, Take::WithDependencies, &prefix)?;
    let headers = prefix.join("usr/include");
    let fetched = HipVersion::of(&headers)?;
    ensure!(
        fetched.release() == release,
        "Debian's {} holds HIP {fetched}",
        PACKAGES[0]
    );
    let llvm = builder(&prefix)?;
    DeviceLibraries::unpack(suite, llvm, &prefix)?;

    let libraries = prefix.join(LIBRARIES);
    debian::free_libraries(&libraries, &["libLLVM"])?;
    let folders = ["hip", "hsa", "rocprim", "CL", "libdrm"].map(|name| headers.join(name));
    installation::assemble(root, &folders, &libraries)?;
    fs::create_dir(root.join("vendors"))?;
    fs::write(root.join("vendors/amd.icd"), "libamdocl64.so\n")?;

    // 6.4's precompiled OpenCL header refers to a file under /usr, so kernels get the plain one.
    let headers = prefix.join(format!("usr/lib/llvm-{llvm}/lib/clang/{llvm}/include"));
    let options = format!(
        "-Xclang -include-pch -Xclang=\n\
         -Xclang -fdeclare-opencl-builtins -Xclang -finclude-default-header\n\
         -isystem \"{}\"\n",
        headers.display()
    );
    Ok(fs::write(root.join(OPENCL_OPTIONS), options)?)
}
