//! A statically linked clang, which can load no library: the one inside zig.

use super::llvm::{self, Llvm};
use super::{cached, pypi};
use crate::folders::entries;
use anyhow::Result;
use gpu_pgo_toolchain::files::replace_executable;
use gpu_pgo_toolchain::process::quote;
use std::fs;
use std::os::unix::fs::symlink;

const WHEEL: &str = "ziglang==0.15.2";
const LLVM: u32 = 20;

pub fn set_up() -> Result<Llvm> {
    // zig has no other tools and no profile runtime, so those of the same release stand beside it.
    let mut llvm = llvm::find(LLVM)?;
    let prefix = cached("static-clang", "a static clang", |prefix| {
        pypi::extract(WHEEL, "ziglang/zig", &prefix.join("bin/zig"))?;
        for tool in entries(&llvm.tools)? {
            let name = tool.file_name().unwrap_or_default();
            if !llvm::is_compiler(name) {
                symlink(&tool, prefix.join("bin").join(name))?;
            }
        }
        fs::create_dir(prefix.join("lib"))?;
        let resources = llvm.tools.with_file_name("lib/clang");
        Ok(symlink(resources, prefix.join("lib/clang"))?)
    })?;
    llvm.tools = prefix.join("bin");
    let zig = quote(llvm.tools.join("zig"));
    for (name, mode) in [("clang", "gcc"), ("clang++", "g++")] {
        // The driver runs itself for some jobs, so it must go by a name that starts clang, not zig.
        let script = format!(
            "#!/bin/bash\ncase $1 in -cc1*) exec {zig} \"$@\" ;; esac\n\
             exec -a \"$0\" {zig} clang -no-canonical-prefixes --driver-mode={mode} \"$@\"\n"
        );
        replace_executable(&llvm.tools.join(name), script)?;
    }
    let resources = prefix.join(format!("lib/clang/{LLVM}"));
    llvm.clang_flags.extend([
        "--target=x86_64-pc-linux-gnu".to_owned(),
        format!("-resource-dir={}", resources.display()),
        format!("-B{}", llvm.tools.display()),
    ]);
    Ok(llvm)
}
