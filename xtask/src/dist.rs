//! `cargo xtask dist`: an archive that works wherever it is unpacked.

use crate::process;
use anyhow::{Context, Result, bail};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAMS: [&str; 3] = ["gpu-pgo", "gpu-pgo-clang", "run_gpu_tests"];

/// Prints the archive's path. With `--debug` it holds the unoptimised commands, which build sooner.
pub fn run(arguments: &[String]) -> Result<()> {
    let (profile, folder) = match arguments {
        [] => ("release", "release"),
        [option] if option == "--debug" => ("dev", "debug"),
        _ => bail!("dist takes only --debug"),
    };
    let packages = ["--package", "gpu-pgo", "--package", "run_gpu_tests"];
    process::run(
        process::cargo()
            .args(["build", "--locked", "--profile", profile])
            .args(packages),
    )?;

    let target = target_folder()?;
    let name = format!(
        "gpu-pgo-{}-{}-linux",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH
    );
    let dist = target.join("dist");
    fs::create_dir_all(&dist)?;
    let staging = tempfile::tempdir_in(&dist)?;
    fill(&staging.path().join(&name), &target.join(folder))?;

    let file_name = format!("{name}.tar.gz");
    let same_everywhere = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
    process::run(
        Command::new("tar")
            .current_dir(&staging)
            .args(same_everywhere)
            .args(["-czf", &file_name, &name]),
    )?;
    fs::rename(staging.path().join(&file_name), dist.join(&file_name))?;
    println!("{}", dist.join(file_name).display());
    Ok(())
}

fn target_folder() -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    Ok(this
        .ancestors()
        .nth(2)
        .context("xtask is not in a target folder")?
        .to_owned())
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
    fs::create_dir_all(&documents)?;
    let is_document = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name == "README.md" || name == "docs" || name.starts_with("LICENSE")
    };
    let sources = crate::setup::entries(crate::workspace())?
        .into_iter()
        .filter(is_document);
    process::run(Command::new("cp").arg("-r").args(sources).arg(documents))
}
