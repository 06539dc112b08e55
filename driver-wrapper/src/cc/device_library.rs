//! The AMD device library, compiled from the sources in `runtime/device` by the user's own clang.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_toolchain::cache::Cache;
use gpu_pgo_toolchain::{Toolchain, process};

use super::command_line::CommandLine;

const IMAGE: &str = include_str!("../../../runtime/device/image.cpp");
const COUNTING: &str = include_str!("../../../runtime/device/counting.cpp");

/// Bitcode that names no processor, so that each link compiles it for its own.
const FLAGS: &[&str] = &[
    "-cc1",
    "-emit-llvm-bc",
    "-O2",
    "-pic-level",
    "2",
    "-ffreestanding",
    "-fconvergent-functions",
    "-std=c++20",
];

/// LLVM cannot tell what a weak function does without. Each kernel that called ours would get a
/// heap and a host thread, and that thread makes a forked child hang at exit.
const UNUSED_INPUTS: &str = include_str!("../../../runtime/device/unused-inputs.txt");

/// The library for this compiler and this command, as a file that any AMD device link accepts.
pub fn build(toolchain: &Toolchain, line: &CommandLine) -> Result<PathBuf> {
    let counting = if toolchain.abilities.counts_through_calls {
        COUNTING
    } else {
        ""
    };
    let source = format!(
        "#define RAW_VERSION {}\n#define FOR_OPENMP {}\n{IMAGE}{counting}",
        toolchain.abilities.raw_version,
        u8::from(line.offloads_openmp())
    );
    // With no version, it takes that of the bitcode it is linked with, or else the default.
    let version = line.code_object_version.as_deref().unwrap_or("none");
    let mut target = vec![format!("-mcode-object-version={version}")];
    if line.wave64 {
        target.extend(["-target-feature".to_owned(), "+wavefrontsize64".to_owned()]);
    }
    for input in UNUSED_INPUTS.lines() {
        target.extend(["-default-function-attr", input].map(String::from));
    }
    // A link of code objects has no bitcode but ours to take the processor from.
    let own_target = (line.target.as_deref())
        .filter(|triple| Vendor::of_triple(triple) == Some(Vendor::Amd))
        .map(|triple| (triple, line.cpu.as_deref()));
    // The name ends in .o because some drivers and scripts sort a link's inputs by their extension.
    Cache::open()?.file(
        "gpu_pgo_device.o",
        (toolchain.identity(), FLAGS, &target, own_target, &source),
        |library| {
            let source_file = library.with_extension("cpp");
            fs::write(&source_file, &source)?;
            let triple = match own_target {
                Some((triple, cpu)) => toolchain.driver.triple_for(triple, cpu),
                None => toolchain.driver.amd_target.clone(),
            };
            let mut command = Command::new(&toolchain.driver.clang);
            // A relative name keeps the cache's path out of the user's program.
            command.current_dir(library.parent().context("the cache has no directory")?);
            process::capture(
                command
                    .args(FLAGS)
                    .args(["-triple", &triple])
                    .args(&target)
                    .arg("gpu_pgo_device.cpp")
                    .arg("-o")
                    .arg(library),
            )
            .context("cannot compile the device library")?;
            Ok(())
        },
    )
}
