//! One of the commands that clang's driver would run, as `-###` lists them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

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
}

/// The jobs in what `-###` printed, among its banner and diagnostics.
pub fn parse(mut text: &[u8]) -> Vec<Job> {
    let mut jobs = Vec::new();
    while !text.is_empty() {
        if let Some((job, rest)) = parse_job(text) {
            jobs.push(job);
            text = rest;
        } else {
            let end = text.iter().position(|&byte| byte == b'\n');
            text = &text[end.map_or(text.len(), |end| end + 1)..];
        }
    }
    jobs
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
