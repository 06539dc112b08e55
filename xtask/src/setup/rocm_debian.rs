//! ROCm 6.4 from Debian sid. Its programs run on sid's C library, which comes along.

use super::cached;
use super::debian::{self, LIBRARIES, Suite, Take};
use super::rocm::{self, Rocm};
use anyhow::{Context, Result};
use std::fs;

pub fn set_up() -> Result<Rocm> {
    let root = cached("rocm-6.4", "ROCm 6.4", |root| {
        let packages = [
            "libamdhip64-dev",
            "libhsa-runtime-dev",
            "rocm-device-libs",
            "rocm-opencl-icd",
            "ocl-icd-opencl-dev",
        ];
        let prefix = root.join("debian");
        debian::unpack(Suite::Sid, &packages, Take::WithDependencies, &prefix)?;
        let libraries = prefix.join(LIBRARIES);
        rocm::assemble(root, &prefix.join("usr/include/hsa"), &libraries)?;
        std::os::unix::fs::symlink(prefix.join("usr/include/CL"), root.join("include/CL"))?;
        fs::create_dir(root.join("vendors"))?;
        Ok(fs::write(root.join("vendors/amd.icd"), "libamdocl64.so\n")?)
    })?;
    let prefix = root.join("debian");
    let loader = debian::loader(&prefix).context("sid's dynamic loader is missing")?;
    let mut clang_flags = rocm::compile_flags(&root, &prefix.join("usr/lib/amdgcn/bitcode"));
    clang_flags.extend(rocm::link_flags(&root.join("lib")));
    clang_flags.extend([
        format!("$-Wl,--dynamic-linker={}", loader.display()),
        format!(
            "$-Wl,--disable-new-dtags,-rpath,{}",
            prefix.join(LIBRARIES).display()
        ),
        "$-Wl,--allow-shlib-undefined".to_owned(),
    ]);
    Ok(Rocm {
        name: "6.4",
        libraries: root.join("lib"),
        clang_flags,
        variables: vec![("OCL_ICD_VENDORS", root.join("vendors"))],
        root,
    })
}
