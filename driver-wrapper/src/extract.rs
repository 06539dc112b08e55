//! `gpu-pgo extract`: the GPU images as files, for scripts that call `llvm-cov`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpu_pgo_report::{binaries, console};

#[derive(clap::Args)]
pub struct Arguments {
    /// The executables, shared libraries and code objects to take the images from, or folders of them
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    /// Each image goes to DIR/ARCH/BINARY.N.elf, and its path to standard output
    #[arg(short, long, value_name = "DIR", default_value = "images")]
    output: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let images = binaries::extract(&arguments.binaries, &arguments.output)?;
    ensure!(
        !images.is_empty(),
        "there is no image to extract; build through `gpu-pgo cc` with -fprofile-instr-generate -fcoverage-mapping"
    );
    let lines = images.iter().map(|path| format!("{}\n", path.display()));
    console::print(&lines.collect::<String>())?;
    Ok(ExitCode::SUCCESS)
}
