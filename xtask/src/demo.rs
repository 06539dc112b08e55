//! `cargo xtask demo`: from a HIP source to its kernel's line counts, checked against the CPU's.

use crate::choice::{self, Choice};
use crate::environment::Environment;
use crate::folders::entries;
use crate::process::output_of;
use crate::setup::{apt::Gone, llvm};
use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_contract::{file_name, target, variables};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str = include_str!("../../examples/demo/collatz.hip");

/// Lines of the kernel, and how often each must run: the same sequences, walked on the CPU.
fn expected_counts() -> [(&'static str, u64); 7] {
    let (numbers, threads) = (1000u64, 4 * 256);
    let (mut even, mut odd) = (0, 0);
    for mut value in 1..=numbers {
        while value != 1 {
            if value % 2 == 0 {
                (even, value) = (even + 1, value / 2);
            } else {
                (odd, value) = (odd + 1, 3 * value + 1);
            }
        }
    }
    [
        ("if (index >= count)", threads),
        ("return;", threads - numbers),
        ("value = next(value);", even + odd),
        ("return value / 2;", even),
        ("return 3 * value + 1;", odd),
        ("break;", 0),
        ("lengths[index] = steps;", numbers),
    ]
}

/// The architectures that the kernel driver lists, if this user may open it.
fn present_gpus() -> BTreeSet<String> {
    let architecture = |node: &Path| {
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let line = properties
            .lines()
            .find_map(|line| line.strip_prefix("gfx_target_version "))?;
        let version = line.parse::<u32>().ok().filter(|&version| version > 0)?;
        Some(target::amd_processor(version))
    };
    let driver = fs::File::options().read(true).write(true).open("/dev/kfd");
    let nodes = driver
        .ok()
        .and_then(|_| entries(Path::new("/sys/class/kfd/kfd/topology/nodes")).ok());
    nodes
        .iter()
        .flatten()
        .filter_map(|node| architecture(node))
        .collect()
}

/// The name of the first device profile in `directory`, and the architecture that it is for.
fn device_profile(directory: &Path) -> Result<(String, String)> {
    let profile = |file: &PathBuf| {
        let name = file.file_name()?;
        let (architecture, _) = file_name::split(name)?;
        Some((name.to_str()?.to_owned(), architecture.to_owned()))
    };
    let found = entries(directory)?.iter().find_map(profile);
    found.context("the program left no device profile")
}

/// The default clang, or the system's once Debian's unstable suites have dropped that.
fn available_choice() -> Result<Choice> {
    let Err(error) = llvm::find(llvm::DEFAULT) else {
        return Ok(Choice::default());
    };
    if error.is::<Gone>()
        && let Some(version) = llvm::newest_of_the_system()?
    {
        eprintln!("note: {error:#}. Taking the system's clang {version}.");
        return Ok(Choice::llvm(version));
    }
    Err(error)
}

pub fn run(options: choice::Options) -> Result<()> {
    let choice = match options.is_empty() {
        true => available_choice()?,
        false => options.choice(),
    };
    let environment = Environment::prepare(choice)?;
    let scratch = tempfile::tempdir()?;
    let directory = scratch.path();
    fs::write(directory.join("collatz.hip"), SOURCE)?;
    let step = |line: &str| {
        println!("\n$ {line}");
        let mut shell = environment.command("sh");
        shell
            .args(["-c", line])
            .current_dir(directory)
            .env_remove(variables::PROFILE_FILE);
        let output = output_of(&mut shell)?;
        print!("{output}");
        anyhow::Ok(output)
    };

    let mut gpus = present_gpus();
    let (launcher, hardware) = match gpus.is_empty() {
        true => ("gpu-pgo emulate -- ", "the emulator"),
        false => ("", "this machine's GPU"),
    };
    if gpus.is_empty() {
        gpus.insert("gfx90a".to_owned());
    }
    let targets = Vec::from_iter(gpus).join(",");
    step(&format!(
        "gpu-pgo cc clang++ -x hip --offload-arch={targets} -O2 \
         -fprofile-instr-generate -fcoverage-mapping collatz.hip -o collatz"
    ))?;
    step(&format!("{launcher}./collatz"))?;
    let (profile, architecture) = device_profile(directory)?;
    step(&format!("llvm-profdata merge {profile} -o device.profdata"))?;
    // `llvm-objdump --offloading` does this in one step, but not in Debian 12's LLVM.
    step("llvm-objcopy -O binary --only-section=.hip_fatbin collatz bundle")?;
    let bundled = step("clang-offload-bundler --type=o --input=bundle --list")?;
    let target = bundled.lines().find(|line| line.ends_with(&architecture));
    let target = target.with_context(|| format!("the program has no code for {architecture}"))?;
    let image = "collatz.hsaco";
    step(&format!(
        "clang-offload-bundler --type=o --input=bundle --unbundle --targets={target} --output={image}"
    ))?;
    let listing = step(&format!(
        "llvm-cov show {image} -instr-profile=device.profdata -name-regex='collatz|next'"
    ))?;

    let export = format!("llvm-cov export -format=lcov {image} -instr-profile=device.profdata");
    let lcov = output_of(
        environment
            .command("sh")
            .args(["-c", &export])
            .current_dir(directory),
    )?;
    for (text, count) in expected_counts() {
        ensure!(
            listing.contains(text),
            "llvm-cov does not show the line `{text}`"
        );
        let index = SOURCE.lines().position(|line| line.trim() == text);
        let line = index.with_context(|| format!("the demo has no line `{text}`"))? + 1;
        if !lcov
            .lines()
            .any(|record| record == format!("DA:{line},{count}"))
        {
            bail!("line {line}, `{text}`, should have run {count} times");
        }
    }
    println!("The counts from {hardware} equal those worked out on the CPU.");
    Ok(())
}
