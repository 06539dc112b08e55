//! `cargo xtask dist`: an archive that works wherever it is unpacked.

mod licences;

use crate::folders::{entries, target_folder, workspace};
use crate::process;
use anyhow::{Context, Result};
use gpu_pgo_toolchain::files::replace_with;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: [&str; 3] = ["gpu-pgo", "gpu-pgo-clang", "run_gpu_tests"];

#[derive(clap::Args)]
pub struct Options {
    /// Take the unoptimised commands, which build sooner
    #[arg(long)]
    debug: bool,
}

pub fn run(options: Options) -> Result<()> {
    let (profile, folder) = match options.debug {
        true => ("dev", "debug"),
        false => ("release", "release"),
    };
    let packages = ["--package", "gpu-pgo", "--package", "run_gpu_tests"];
    process::run(
        process::cargo("build")
            .args(["--profile", profile])
            .args(packages),
    )?;

    let target = target_folder()?;
    let name = format!(
        "gpu-pgo-{}-{}-linux",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH
    );
    let archive = target.join(format!("dist/{name}.tar.gz"));
    replace_with(&archive, |staged| {
        let root = staged.with_file_name(&name);
        fill(&root, &target.join(folder))?;
        let mut tar = Command::new("tar");
        let same_everywhere = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
        tar.args(same_everywhere).arg("-czf").arg(staged);
        process::run(tar.arg("-C").arg(root.join("..")).arg(&name))
    })?;
    println!("{}", archive.display());
    Ok(())
}

fn fill(root: &Path, built: &Path) -> Result<()> {
    let bin = root.join("bin");
    fs::create_dir_all(&bin)?;
    for program in PROGRAMS {
        fs::copy(built.join(program), bin.join(program))
            .with_context(|| format!("cannot copy {program}"))?;
    }
    symlink("gpu-pgo", bin.join("gpu-pgo-clang++"))?;
    process::run(Command::new(bin.join("gpu-pgo")).arg("unpack").arg(root))?;

    let documents = root.join("share/doc/gpu-pgo");
    licences::write(&documents.join("licenses"))?;
    let is_document = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name == "README.md" || name == "docs" || name.starts_with("LICENSE")
    };
    let sources = entries(workspace())?.into_iter().filter(is_document);
    process::run(Command::new("cp").arg("-r").args(sources).arg(documents))
}
