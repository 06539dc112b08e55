//! What `gpu-pgo cc` adds to a warm compile of one HIP file.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::workspace;
use crate::process::output_of;
use anyhow::{Context, Result};
use gpu_pgo_toolchain::process::capture;
use std::process::Command;
use std::time::Instant;

const ROUNDS: usize = 9;

const FLAGS: [&str; 5] = [
    "-c",
    "-O2",
    "--offload-arch=gfx90a",
    "-fprofile-instr-generate",
    "-fcoverage-mapping",
];

pub fn run(choice: Choice) -> Result<()> {
    let environment = Environment::prepare(choice)?;
    let scratch = tempfile::tempdir()?;
    let command = |words: &[&str]| {
        let mut command = environment.command(words[0]);
        command.args(&words[1..]).current_dir(&scratch);
        command
    };
    let source = workspace().join("examples/cmake/collatz.hip");
    let compile = |launcher: &[&str], extra: &str| -> Result<Command> {
        let mut compile = command(&[launcher, &["clang++"], &FLAGS].concat());
        compile
            .arg(&source)
            .args(shlex::split(extra).context("the flags are not shell words")?);
        Ok(compile)
    };
    // Stock clang 23 cannot compile this at all, so the baseline gets the wrapper's flags by hand.
    let flags = |mode| output_of(&mut command(&["gpu-pgo", "flags", "--compile", mode]));
    let mut cases = [
        (
            "clang, with the flags of `wave`",
            compile(&[], &flags("--counters=wave")?)?,
        ),
        (
            "gpu-pgo cc --counters=wave",
            compile(&["gpu-pgo", "cc", "--counters=wave"], "")?,
        ),
        (
            "clang, with the flags of `fast`",
            compile(&[], &flags("--counters=fast")?)?,
        ),
        (
            "gpu-pgo cc --counters=fast",
            compile(&["gpu-pgo", "cc", "--counters=fast"], "")?,
        ),
        (
            "gpu-pgo flags: the wrapper's work alone",
            command(&["gpu-pgo", "flags"]),
        ),
    ];

    // The cases take turns, so that a change in the machine's load meets them all.
    let mut seconds = cases.each_ref().map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, command), seconds) in cases.iter_mut().zip(&mut seconds) {
            let start = Instant::now();
            capture(command)?;
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let best = seconds.map(|seconds| seconds.into_iter().fold(f64::INFINITY, f64::min));
    println!("Warm compile of one HIP file, best of {ROUNDS}\n");
    println!("| Command | Milliseconds | Ratio to the first |\n| --- | --- | --- |");
    for ((name, _), time) in cases.iter().zip(best) {
        println!("| {name} | {:.0} | {:.3} |", time * 1000.0, time / best[0]);
    }
    Ok(())
}
