//! `cargo xtask test`: all of the workspace's tests, with their toolchains set up first.

use crate::{fetch, process};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

const CARGO_TEST: [&str; 4] = ["test", "--workspace", "--locked", "--no-fail-fast"];
/// Cargo would run one at a time, and many end in one long test that leaves the other cores idle.
const PROGRAMS_AT_A_TIME: usize = 2;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestProgram {
    file: PathBuf,
    package: PathBuf,
}

pub fn run(arguments: &[String]) -> Result<()> {
    // The tests would set these up too, but with the progress hidden.
    fetch::run(&[])?;
    if !arguments.is_empty() {
        return process::run(process::cargo().args(CARGO_TEST).args(arguments));
    }
    let waiting = Mutex::new(build()?);
    let next = || waiting.lock().ok()?.pop();
    let failures = || Vec::from_iter(std::iter::from_fn(next).filter_map(|one| one.run().err()));
    let failures: Vec<String> = std::thread::scope(|scope| {
        let lanes = [(); PROGRAMS_AT_A_TIME].map(|()| scope.spawn(failures));
        let failures = lanes
            .into_iter()
            .flat_map(|lane| lane.join().expect("no panic"));
        failures.map(|failure| format!("{failure:#}")).collect()
    });
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    process::run(process::cargo().args(CARGO_TEST).arg("--doc"))
}

fn build() -> Result<Vec<TestProgram>> {
    let mut cargo = process::cargo();
    cargo.args(CARGO_TEST);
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
        Some(Self {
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
