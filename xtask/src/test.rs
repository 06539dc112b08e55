//! `cargo xtask test`: all of the workspace's tests, with their toolchains set up first.

use crate::fetch;
use crate::process;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

/// Cargo would run one at a time, and many end in one long test that leaves the other cores idle.
const PROGRAMS_AT_A_TIME: usize = 2;

/// The slow test programs. They start first, so that none runs alone at the end. Those that mostly
/// wait for deadlines come early too, to run beside one that can use their core.
const SLOWEST: [&str; 12] = [
    "gpu_suite",
    "guest",
    "runtime_faults",
    "wrapper",
    "rocprim",
    "cuda",
    "workflow",
    "gpu",
    "counters",
    "compilers",
    "emulator",
    "runtime_plugins",
];

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<String>,
    /// clap takes a `--` that comes first for itself, and leaves what follows it here.
    #[arg(last = true, hide = true)]
    for_the_tests: Vec<String>,
}

impl Options {
    pub fn for_cargo(mut self) -> Vec<String> {
        if !self.for_the_tests.is_empty() {
            self.arguments.push("--".into());
        }
        [self.arguments, self.for_the_tests].concat()
    }
}

/// They sort into the order in which they start.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestProgram {
    turn: usize,
    file: PathBuf,
    package: PathBuf,
}

fn cargo_test() -> Command {
    let mut cargo = process::cargo("test");
    // Given a filter, cargo would build tests even for this one, which links only once it is sealed.
    cargo.args(["--workspace", "--exclude=gpu-pgo-entry", "--no-fail-fast"]);
    cargo
}

pub fn run(options: Options) -> Result<()> {
    // The tests would set these up too, but with the progress hidden.
    fetch::run()?;
    let arguments = options.for_cargo();
    if !arguments.is_empty() {
        return process::run(cargo_test().args(arguments));
    }
    let waiting = Mutex::new(build()?.into_iter());
    let next = || waiting.lock().ok()?.next();
    let failures = || Vec::from_iter(std::iter::from_fn(next).filter_map(|one| one.run().err()));
    let failures: Vec<String> = std::thread::scope(|scope| {
        let lanes = [(); PROGRAMS_AT_A_TIME].map(|()| scope.spawn(failures));
        let failures = lanes
            .into_iter()
            .flat_map(|lane| lane.join().expect("no panic"));
        failures.map(|failure| format!("{failure:#}")).collect()
    });
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    process::run(cargo_test().arg("--doc"))
}

fn build() -> Result<Vec<TestProgram>> {
    let mut cargo = cargo_test();
    cargo.args(["--no-run", "--message-format=json-render-diagnostics"]);
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the tests do not build");
    let mut programs = Vec::new();
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        programs.extend(TestProgram::in_message(&message?));
    }
    ensure!(!programs.is_empty(), "cargo built no tests");
    programs.sort();
    Ok(programs)
}

impl TestProgram {
    fn in_message(message: &Value) -> Option<Self> {
        let file = message["executable"]
            .as_str()
            .filter(|_| message["profile"]["test"] == true)?;
        let is_this = |name: &&str| message["target"]["name"] == *name;
        Some(Self {
            turn: SLOWEST.iter().position(is_this).unwrap_or(SLOWEST.len()),
            file: file.into(),
            package: Path::new(message["manifest_path"].as_str()?)
                .parent()?
                .into(),
        })
    }

    /// Its output is printed whole, at its end.
    fn run(&self) -> Result<()> {
        let name = self.file.display();
        let output = (Command::new(&self.file).current_dir(&self.package).output())
            .with_context(|| format!("cannot run {name}"))?;
        let heading = format!("     Running {name}\n");
        std::io::stdout()
            .write_all(&[heading.as_bytes(), &output.stdout, &output.stderr].concat())?;
        ensure!(output.status.success(), "{name} failed ({})", output.status);
        Ok(())
    }
}
