//! Stand-ins for AMD's clang: the program in `xtask/amd-clang`, around AMD's own LLVM library.

#[path = "../../amd-clang/src/layout.rs"]
mod layout;

use super::llvm::{self, Llvm};
use super::{cached, pypi};
use crate::folders::entries;
use anyhow::Result;
use gpu_pgo_toolchain::files::{replace, replace_executable, replace_link};
use gpu_pgo_toolchain::process::capture;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(PartialEq)]
pub struct AmdClang {
    pub name: &'static str,
    wheel: &'static str,
    library: &'static str,
    /// It calls itself `N.0.0git`, and dates from between upstream's releases N - 1 and N. So it
    /// reads the IR of clang N - 1, and lld N reads its bitcode.
    pub major: u32,
}

pub const ROCM_7_2: AmdClang = AmdClang {
    name: "amd-7.2",
    wheel: "rocm-llvm-python==7.2.2.562.46",
    library: "rocm/llvm/librocmllvm.so",
    major: 22,
};

pub const ROCM_10_0: AmdClang = AmdClang {
    name: "amd-10.0",
    wheel: "rocm-bindings-compiler==10.0.0.0.1.2",
    library: "rocm/bindings/llvm/libLLVM.so",
    major: 23,
};

/// The tools that read what the library wrote.
const NEWER_TOOLS: [&str; 8] = [
    "ld.lld",
    "lld",
    "llvm-ar",
    "llvm-dis",
    "llvm-link",
    "llvm-nm",
    "llvm-objdump",
    "opt",
];

impl AmdClang {
    /// Lays it out in `root`. `program` is the built `xtask/amd-clang`.
    pub fn set_up(&self, program: &Path, root: &Path) -> Result<Llvm> {
        let front_end = llvm::find(self.major - 1)?;
        let newer = llvm::find(self.major)?;
        let bin = root.join("bin");
        for tool in entries(&front_end.tools)? {
            let name = tool.file_name().unwrap_or_default();
            if NEWER_TOOLS.iter().any(|newer| name == *newer) {
                replace_link(&newer.tools.join(name), &bin.join(name))?;
            } else if name == "clang-linker-wrapper" {
                // A copy runs the clang that lies beside it, and so the newer lld.
                replace_executable(&bin.join(name), fs::read(&tool)?)?;
            } else if !llvm::is_compiler(name) {
                replace_link(&tool, &bin.join(name))?;
            }
        }
        replace_executable(&bin.join("clang"), fs::read(program)?)?;
        replace_link(Path::new("clang"), &bin.join("clang++"))?;
        let resources = front_end.tools.with_file_name("lib/clang");
        replace_link(&resources, &root.join("lib/clang"))?;
        let clang = front_end.tools.join("clang");
        replace_link(&clang, &root.join(layout::FRONT_END))?;
        replace_link(&self.library()?, &root.join(layout::LIBRARY))?;
        replace(&root.join(layout::MAJOR), self.major.to_string())?;
        Ok(Llvm {
            tools: bin,
            ..front_end
        })
    }

    pub fn library(&self) -> Result<PathBuf> {
        let what = format!("the LLVM library for {}", self.name);
        let folder = cached(self.name, &what, |folder| {
            pypi::extract(self.wheel, self.library, &folder.join("libLLVM.so"))?;
            let (source, versions) = (folder.join("compression.c"), folder.join("versions"));
            fs::write(&source, include_str!("../../amd-clang/compression.c"))?;
            fs::write(&versions, "AMDROCM_SYSDEPS_1.0 { global: *; };")?;
            for name in ["librocm_sysdeps_z.so.1", "librocm_sysdeps_zstd.so.1"] {
                capture(
                    Command::new("gcc")
                        .args(["-shared", "-fPIC", "-Wl,--version-script=versions"])
                        .args(["compression.c", "-ldl", "-o", name])
                        .current_dir(folder),
                )?;
            }
            Ok(())
        })?;
        Ok(folder.join("libLLVM.so"))
    }
}
