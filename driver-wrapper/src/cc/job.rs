//! One of the commands that clang's driver would run, as `-###` lists them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Failed;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

impl Job {
    pub fn is_cc1(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    /// Whose GPU this job compiles for; `None` for host code and for every tool but the compiler.
    pub fn gpu_vendor(&self) -> Option<Vendor> {
        let triple = self
            .value_of("-triple")
            .filter(|_| self.is_cc1())?
            .to_str()?;
        if triple.starts_with("amdgcn") {
            Some(Vendor::Amd)
        } else {
            triple.starts_with("nvptx").then_some(Vendor::Nvidia)
        }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// The argument after the last `flag`.
    pub fn value_of(&self, flag: &str) -> Option<&OsStr> {
        let pair = self.args.windows(2).rfind(|pair| pair[0] == flag)?;
        Some(&pair[1])
    }

    pub fn output(&self) -> Option<&Path> {
        self.value_of("-o").map(Path::new)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args);
        command
    }

    /// Runs the job on our own standard streams. If it fails, the error is a [`Failed`].
    pub fn run(&self) -> Result<()> {
        let status = self
            .command()
            .status()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        if status.success() {
            Ok(())
        } else {
            Err(Failed(status).into())
        }
    }
}

/// What `-###` printed.
#[derive(Debug, Default)]
pub struct Listing {
    pub jobs: Vec<Job>,
    /// The other lines: the driver's banner and its diagnostics.
    pub remarks: Vec<Vec<u8>>,
}

impl Listing {
    pub fn parse(mut text: &[u8]) -> Self {
        let mut listing = Self::default();
        while !text.is_empty() {
            if let Some((job, rest)) = parse_job(text) {
                listing.jobs.push(job);
                text = rest;
            } else {
                let end = text.iter().position(|&byte| byte == b'\n');
                let (line, rest) = text.split_at(end.map_or(text.len(), |end| end + 1));
                listing.remarks.push(line.to_vec());
                text = rest;
            }
        }
        listing
    }
}

/// A job is a line of quoted words, each after a space. A word may itself hold a line break.
fn parse_job(mut text: &[u8]) -> Option<(Job, &[u8])> {
    let mut words = Vec::new();
    while let Some(rest) = text.strip_prefix(b" \"") {
        let mut bytes = rest.iter();
        let mut word = Vec::new();
        loop {
            match *bytes.next()? {
                b'"' => break,
                b'\\' => word.push(*bytes.next()?),
                byte => word.push(byte),
            }
        }
        words.push(OsString::from_vec(word));
        text = bytes.as_slice();
    }
    let rest = text.strip_prefix(b"\n")?;
    let mut words = words.into_iter();
    let job = Job {
        program: words.next()?.into(),
        args: words.collect(),
    };
    Some((job, rest))
}
