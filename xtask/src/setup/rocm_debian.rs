//! ROCm 6.4 from Debian sid. Its programs run on sid's C library, which comes along.

use super::cached;
use super::debian::{self, LIBRARIES, Suite, Take};
use super::rocm::{self, Rocm};
use anyhow::{Context, Result};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

const PACKAGES: [&str; 6] = [
    "libamdhip64-dev",
    "libhsa-runtime-dev",
    "rocm-device-libs-21",
    "rocm-opencl-icd",
    "ocl-icd-opencl-dev",
    "libdrm-dev",
];
/// Of the LLVM with which sid builds ROCm.
const CLANG_RESOURCES: &str = "usr/lib/llvm-21/lib/clang/21";
const OPENCL_OPTIONS: &str = "opencl.cfg";

pub fn set_up() -> Result<Rocm> {
    let root = cached("rocm-6.4", "ROCm 6.4", install)?;
    let prefix = root.join("debian");
    let loader = debian::loader(&prefix).context("sid's dynamic loader is missing")?;
    let bitcode = prefix.join(CLANG_RESOURCES).join("amdgcn/bitcode");
    let mut clang_flags = rocm::compile_flags(&root, &bitcode);
    clang_flags.extend(rocm::link_flags(&root.join("lib")));
    clang_flags.extend([
        format!("$-Wl,--dynamic-linker={}", loader.display()),
        format!(
            "$-Wl,--disable-new-dtags,-rpath,{}",
            prefix.join(LIBRARIES).display()
        ),
        "$-Wl,--allow-shlib-undefined".to_owned(),
    ]);
    let opencl_options = format!("-Wf,--config={}", root.join(OPENCL_OPTIONS).display());
    Ok(Rocm {
        name: "6.4",
        libraries: root.join("lib"),
        clang_flags,
        variables: vec![
            ("OCL_ICD_VENDORS", root.join("vendors")),
            ("AMD_OCL_BUILD_OPTIONS", opencl_options.into()),
        ],
        root,
    })
}

fn install(root: &Path) -> Result<()> {
    let prefix = root.join("debian");
    debian::unpack(Suite::Sid, &PACKAGES, Take::WithDependencies, &prefix)?;
    let libraries = prefix.join(LIBRARIES);
    debian::free_libraries(&libraries, &["libLLVM"])?;
    rocm::assemble(root, &prefix.join("usr/include/hsa"), &libraries)?;
    for headers in ["include/CL", "include/libdrm"] {
        symlink(prefix.join("usr").join(headers), root.join(headers))?;
    }
    fs::create_dir(root.join("vendors"))?;
    fs::write(root.join("vendors/amd.icd"), "libamdocl64.so\n")?;

    // The precompiled OpenCL header refers to a file under /usr, so kernels get the plain one.
    let headers = prefix.join(CLANG_RESOURCES).join("include");
    let options = format!(
        "-Xclang -include-pch -Xclang=\n\
         -Xclang -fdeclare-opencl-builtins -Xclang -finclude-default-header\n\
         -isystem \"{}\"\n",
        headers.display()
    );
    Ok(fs::write(root.join(OPENCL_OPTIONS), options)?)
}
