//! One of the commands that clang's driver would run, as `-###` lists them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use crate::response_file;

const MOST_ARGUMENT_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

impl Job {
    pub fn is_cc1(&self) -> bool {
        self.args.first().is_some_and(|first| first == "-cc1")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// The argument after the last `flag`.
    pub fn value_of(&self, flag: &str) -> Option<&OsStr> {
        let pair = self.args.windows(2).rfind(|pair| pair[0] == flag)?;
        Some(&pair[1])
    }

    pub fn text_of(&self, flag: &str) -> Option<&str> {
        self.value_of(flag)?.to_str()
    }

    /// The argument after each `flag`.
    pub fn values_of(&self, flag: &str) -> impl DoubleEndedIterator<Item = &OsStr> {
        let pairs = self.args.windows(2).filter(move |pair| pair[0] == flag);
        pairs.map(|pair| &*pair[1])
    }

    /// What follows `start` in the last argument that starts so.
    pub fn joined_to(&self, start: &str) -> Option<&str> {
        let mut args = self.args.iter().rev();
        args.find_map(|arg| arg.to_str()?.strip_prefix(start))
    }

    /// Long arguments go into `response_file`, since a job can have more than the system allows.
    pub fn command(&self, response_file: &Path) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        let bytes: usize = self.args.iter().map(|arg| arg.len() + 1).sum();
        match self.args.split_first() {
            Some((cc1, rest)) if bytes > MOST_ARGUMENT_BYTES && self.is_cc1() => {
                fs::write(response_file, response_file::join(rest))?;
                command.arg(cc1).arg(OsString::from_iter([
                    "@".as_ref(),
                    response_file.as_os_str(),
                ]))
            }
            _ => command.args(&self.args),
        };
        Ok(command)
    }
}

/// The jobs in what `-###` printed, among its banner and diagnostics.
pub fn parse(text: &[u8]) -> Vec<Job> {
    separate(text).0
}

/// The jobs in what `-###` printed, and its other lines.
pub fn separate(mut text: &[u8]) -> (Vec<Job>, Vec<&[u8]>) {
    let (mut jobs, mut lines) = (Vec::new(), Vec::new());
    while !text.is_empty() {
        if let Some((job, rest)) = parse_job(text) {
            jobs.push(job);
            text = rest;
        } else {
            let end = text.iter().position(|&byte| byte == b'\n');
            let (line, rest) = text.split_at(end.map_or(text.len(), |end| end + 1));
            lines.push(line);
            text = rest;
        }
    }
    (jobs, lines)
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
