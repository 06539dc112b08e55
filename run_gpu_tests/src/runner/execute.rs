//! Runs one test.

use super::discover::Test;
use super::options::Options;
use super::process::Group;
use super::setting::{Setting, words};
use anyhow::{Context, Result, anyhow};
use run_gpu_tests::script::{RunLine, Script, shell};
use run_gpu_tests::text::{self, show};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Of a longer output, this much is shown from each end.
const SHOWN_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Pass,
    Fail,
    Unsupported,
    /// Under `--dry-run`.
    NotRun,
}

pub struct Outcome {
    pub verdict: Verdict,
    /// One line, or none for a plain pass.
    pub reason: String,
    /// Commands and their output.
    pub transcript: String,
    pub duration: Duration,
}

pub struct Executor<'a> {
    pub test: &'a Test,
    pub dir: &'a Path,
    pub setting: &'a Setting,
    pub options: &'a Options,
}

struct Failure {
    reason: String,
    timed_out: bool,
}

impl Executor<'_> {
    pub fn run(&self) -> Outcome {
        let start = Instant::now();
        let mut transcript = String::new();
        let judged = self.judge(&mut transcript);
        let (verdict, reason) =
            judged.unwrap_or_else(|error| (Verdict::Fail, format!("{error:#}")));
        Outcome {
            verdict,
            reason,
            transcript,
            duration: start.elapsed(),
        }
    }

    fn judge(&self, transcript: &mut String) -> Result<(Verdict, String)> {
        let script = self.script()?;
        if self.options.dry_run {
            transcript.extend(
                script
                    .run_lines
                    .iter()
                    .map(|line| show(&line.command) + "\n"),
            );
        }
        if let Some(directive) = script.unsupported {
            if !self.options.dry_run {
                self.setting.confirm_unsupported(&directive)?;
            }
            return Ok((Verdict::Unsupported, format!("ruled out by {directive}")));
        }
        if self.options.dry_run {
            return Ok((Verdict::NotRun, String::new()));
        }
        let failure = self.run_lines(&script.run_lines, transcript)?;
        Ok(match (failure, script.expected_failure) {
            (None, None) => (Verdict::Pass, String::new()),
            (None, Some(directive)) => (
                Verdict::Fail,
                format!("passed unexpectedly, despite {directive}"),
            ),
            (Some(failure), Some(directive)) if !failure.timed_out => {
                (Verdict::Pass, format!("failed as expected by {directive}"))
            }
            (Some(failure), _) => (Verdict::Fail, failure.reason),
        })
    }

    fn script(&self) -> Result<Script> {
        let path = &self.test.path;
        let source = text::read_file(path, text::MAX_SOURCE_BYTES)?;
        if memchr::memmem::find(&source, b"%clang").is_some() {
            static WARNING: std::sync::Once = std::sync::Once::new();
            WARNING.call_once(|| self.setting.warn_of_missing_wrapper());
        }
        let absolute = std::path::absolute(path)?;
        let mut substitutions = self.setting.substitutions.clone();
        substitutions.fixed.extend([
            ("s", words([&absolute])),
            ("S", words(absolute.parent())),
            (
                "t",
                words([self.dir.join(format!("{}.tmp", self.test.name))]),
            ),
        ]);
        Script::parse(&source, &self.setting.features_for(&source), substitutions)
            .map_err(|error| anyhow!("{}:{}: {:#}", path.display(), error.line, error.cause))
    }

    fn run_lines(&self, lines: &[RunLine], transcript: &mut String) -> Result<Option<Failure>> {
        fs::create_dir(self.dir)
            .with_context(|| format!("cannot create {}", self.dir.display()))?;
        let dir = shell::quote(self.dir.as_os_str().as_bytes());
        *transcript += &format!("{}cd {}\n", show(&self.setting.exports), show(&dir));
        // What a line leaves in the background lives until the test ends.
        let mut groups = Vec::new();
        let mut first_failure = None;
        for RunLine { line, command } in lines {
            let output = output_file().context("cannot create a file for the output")?;
            let group = self.start(command, &output).context("cannot start bash")?;
            let status = group.wait(self.options.timeout)?;
            groups.push(group);
            *transcript += &format!("# RUN: at line {line}\n{}\n", show(command));
            transcript.extend(
                excerpt(&output)?
                    .lines()
                    .map(|line| format!("# | {line}\n")),
            );
            let problem = match status {
                Some(status) if status.success() => continue,
                Some(status) => format!("failed with {status}"),
                None => format!(
                    "timed out after {:?}",
                    self.options.timeout.unwrap_or_default()
                ),
            };
            let reason = format!(
                "{}:{line}: the RUN line {problem}",
                self.test.path.display()
            );
            first_failure.get_or_insert(Failure {
                reason,
                timed_out: status.is_none(),
            });
            if !self.options.keep_going {
                break;
            }
            *transcript += &format!("# {problem}\n");
        }
        Ok(first_failure)
    }

    fn start(&self, command: &[u8], output: &File) -> std::io::Result<Group> {
        Group::spawn(
            Command::new("bash")
                .args(["-e", "-o", "pipefail", "-c", "--"])
                .arg(OsStr::from_bytes(command))
                .current_dir(self.dir)
                .envs(self.setting.environment.iter().cloned())
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?),
        )
    }
}

/// A file rather than a pipe, which a process left in the background would hold open.
fn output_file() -> std::io::Result<File> {
    // In append mode, so that nothing is overwritten after a command opens /dev/stderr.
    Ok(tempfile::Builder::new()
        .append(true)
        .tempfile()?
        .into_file())
}

fn excerpt(output: &File) -> Result<String> {
    let read = |offset: u64, length: u64| {
        let mut bytes = vec![0; length as usize];
        output
            .read_exact_at(&mut bytes, offset)
            .map(|()| show(&bytes))
    };
    let length = output.metadata()?.len();
    Ok(match length.checked_sub(2 * SHOWN_BYTES) {
        None | Some(0) => read(0, length)?,
        Some(omitted) => {
            let (head, tail) = (
                read(0, SHOWN_BYTES)?,
                read(length - SHOWN_BYTES, SHOWN_BYTES)?,
            );
            format!("{head}\n[{omitted} bytes left out]\n{tail}")
        }
    })
}
