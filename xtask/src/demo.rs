//! `cargo xtask demo`: from a HIP source to its kernel's line counts, checked against the CPU's.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::setup::{apt::Gone, llvm};
use crate::{process, setup};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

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
        Some(format!(
            "gfx{}{:x}{:x}",
            version / 10_000,
            version / 100 % 100,
            version % 100
        ))
    };
    let driver = fs::File::options().read(true).write(true).open("/dev/kfd");
    let nodes = driver
        .ok()
        .and_then(|_| setup::entries(Path::new("/sys/class/kfd/kfd/topology/nodes")).ok());
    nodes
        .iter()
        .flatten()
        .filter_map(|node| architecture(node))
        .collect()
}

/// The first file in `directory` whose name is `wanted`.
fn find_file(directory: &Path, wanted: impl Fn(&str) -> bool) -> Result<Option<String>> {
    let files = setup::entries(directory)?;
    let mut names = files.iter().filter_map(|file| file.file_name()?.to_str());
    Ok(names.find(|name| wanted(name)).map(str::to_owned))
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

pub fn run(arguments: &[String]) -> Result<()> {
    let choice = match arguments {
        [] => available_choice()?,
        _ => Choice::parse(arguments)?,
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
            .env_remove("LLVM_PROFILE_FILE");
        let output = process::capture(&mut shell)?;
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
    let profile = find_file(directory, |name| name.starts_with("gfx"))?;
    let profile = profile.context("the program left no device profile")?;
    step(&format!("llvm-profdata merge {profile} -o device.profdata"))?;
    // `llvm-objdump --offloading` does this in one step, but not in Debian 12's LLVM.
    step("llvm-objcopy -O binary --only-section=.hip_fatbin collatz bundle")?;
    let bundled = step("clang-offload-bundler --type=o --input=bundle --list")?;
    let architecture = profile.split('.').next().unwrap_or_default();
    let target = bundled.lines().find(|line| line.ends_with(architecture));
    let target = target.with_context(|| format!("the program has no code for {architecture}"))?;
    let image = "collatz.hsaco";
    step(&format!(
        "clang-offload-bundler --type=o --input=bundle --unbundle --targets={target} --output={image}"
    ))?;
    let listing = step(&format!(
        "llvm-cov show {image} -instr-profile=device.profdata -name-regex='collatz|next'"
    ))?;

    let export = format!("llvm-cov export -format=lcov {image} -instr-profile=device.profdata");
    let lcov = process::capture(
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
