//! The GPUs of one vendor, as the probe reports them.

use super::compiler::Compiler;
use super::probe;
use super::process::Group;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const PROBE_TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Gpus {
    /// One for each GPU.
    pub architectures: Vec<String>,
    /// Where the runtime's library was found.
    pub library_dir: Option<PathBuf>,
    pub why_none: String,
}

impl Gpus {
    pub fn ask(vendor: &str, environment: &[(&str, OsString)]) -> Self {
        let answer = std::env::current_exe()
            .map_err(Into::into)
            .and_then(|runner| {
                run_probe(
                    Command::new(runner).arg0(probe::PROGRAM).arg(vendor),
                    environment,
                )
            });
        Self::from_answer(vendor, answer)
    }

    /// Asks HIP from a program that is built as the tests are. A HIP that comes with a newer C
    /// library, and a compiler set up to link against that, loads in no other program.
    pub fn ask_built_program(
        compiler: &Compiler,
        environment: &[(&str, OsString)],
    ) -> Option<Self> {
        let directory = tempfile::tempdir().ok()?;
        let (source, program) = (
            directory.path().join("probe.c"),
            directory.path().join("probe"),
        );
        std::fs::write(&source, probe::hip_program()).ok()?;
        let build = r#"%clang -x c "$1" -o "$2" -L%hip_lib_path -lamdhip64"#;
        compiler.run(build, &[source.as_ref(), program.as_ref()])?;
        Some(Self::from_answer(
            "hip",
            run_probe(&mut Command::new(program), environment),
        ))
    }

    fn from_answer(vendor: &str, answer: Result<String>) -> Self {
        let mut gpus = Self::default();
        match answer {
            Ok(answer) => answer.lines().for_each(|line| gpus.read(line)),
            Err(error) => {
                gpus.why_none = format!("{error:#}");
                eprintln!(
                    "run_gpu_tests: warning: cannot ask the {vendor} runtime for its GPUs: {error:#}"
                );
            }
        }
        gpus
    }

    fn read(&mut self, line: &str) {
        match line.split_once(' ') {
            Some(("gpu", architecture)) => self.architectures.push(architecture.into()),
            Some(("library", path)) => self.library_dir = Path::new(path).parent().map(Into::into),
            Some(("absent", reason)) => self.why_none = reason.into(),
            _ => {}
        }
    }

    /// What `--offload-arch=native` means. clang's own look-up does not see emulated GPUs.
    pub fn native(&self) -> String {
        let mut distinct: Vec<&str> = Vec::new();
        for architecture in &self.architectures {
            if !distinct.contains(&architecture.as_str()) {
                distinct.push(architecture);
            }
        }
        if distinct.is_empty() {
            "native".into()
        } else {
            distinct.join(",")
        }
    }

    pub fn describe(&self) -> String {
        match (self.architectures.as_slice(), self.why_none.as_str()) {
            ([], "") => "none".into(),
            ([], reason) => format!("none ({reason})"),
            (architectures, _) => architectures.join(" "),
        }
    }
}

fn run_probe(command: &mut Command, environment: &[(&str, OsString)]) -> Result<String> {
    let mut output = tempfile::tempfile()?;
    command
        .envs(environment.iter().cloned())
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?);
    let status = Group::spawn(command)?.wait(Some(PROBE_TIME_LIMIT))?;
    let status = status.with_context(|| format!("no answer in {PROBE_TIME_LIMIT:?}"))?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    let answer = String::from_utf8_lossy(&bytes).into_owned();
    ensure!(
        status.success(),
        "it ended with {status}: {}",
        answer.trim()
    );
    Ok(answer)
}
