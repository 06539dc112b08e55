//! The AMD device library, compiled from the sources in `runtime/device` by the user's own clang.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cache::Cache;
use crate::process;
use crate::toolchain::Toolchain;

const IMAGE: &str = include_str!("../../../runtime/device/image.c");
const COUNTING: &str = include_str!("../../../runtime/device/counting.c");

/// Bitcode that names no processor and no code object version, so that each link compiles it for its own.
const FLAGS: &[&str] = &[
    "-cc1",
    "-triple",
    "amdgcn-amd-amdhsa",
    "-emit-llvm-bc",
    "-O2",
    "-pic-level",
    "2",
    "-ffreestanding",
    "-fconvergent-functions",
    "-mcode-object-version=none",
];

/// The library for this compiler, as a file that any AMD device link accepts.
pub fn build(toolchain: &Toolchain) -> Result<PathBuf> {
    let counting = if toolchain.counts_through_calls {
        COUNTING
    } else {
        ""
    };
    let source = format!(
        "#define RAW_VERSION {}\n{IMAGE}{counting}",
        toolchain.raw_version
    );
    // The name ends in .o because some drivers and scripts sort a link's inputs by their extension.
    Cache::open()?.file(
        "gpu_pgo_device.o",
        (toolchain.identity(), FLAGS, &source),
        |library| {
            let source_file = library.with_extension("c");
            fs::write(&source_file, &source)?;
            let mut command = Command::new(&toolchain.clang);
            // A relative name keeps the cache's path out of the user's program.
            command.current_dir(library.parent().context("the cache has no directory")?);
            process::capture(
                command
                    .args(FLAGS)
                    .arg("gpu_pgo_device.c")
                    .arg("-o")
                    .arg(library),
            )
            .context("cannot compile the device library")?;
            Ok(())
        },
    )
}
