//! The built-in `FileCheck`, for toolchains that ship none.
//!
//! It gives LLVM's verdict and exit status: 0, 1 for a mismatch, 2 for a bad option or check file.
//! Whatever it does not implement is an error.

mod directive;
mod number;
mod options;
mod pattern;
mod search;
mod variables;
mod verify;

use crate::text;
use anyhow::{Context, Result, anyhow, ensure};
pub use options::Options;
use std::ffi::OsString;
use std::io::Write;
pub use verify::Mismatch;

const MAX_INPUT_BYTES: u64 = 1 << 30;
const CONTEXT_LINES: usize = 20;

pub fn main(arguments: impl Iterator<Item = OsString>) -> u8 {
    let (status, message) = match run(arguments) {
        Ok(None) => return 0,
        Ok(Some(report)) => (1, report),
        Err(error) => (2, format!("FileCheck (built in): error: {error:#}")),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    status
}

fn run(arguments: impl Iterator<Item = OsString>) -> Result<Option<String>> {
    let options = Options::parse(arguments)?;
    let path = options
        .check_file
        .as_ref()
        .context("no check file was given")?;
    let checks = text::read_file(path, text::MAX_SOURCE_BYTES)?;
    let input = match &options.input_file {
        Some(path) => text::read_file(path, MAX_INPUT_BYTES)?,
        None => {
            text::read_all(std::io::stdin(), MAX_INPUT_BYTES).context("cannot read the input")?
        }
    };
    let mismatch = check(&checks, &input, &options)
        .map_err(|error| anyhow!("{}: {error:#}", path.display()))?;
    Ok(mismatch.map(|mismatch| {
        let Mismatch {
            check_line,
            input_line,
            message,
        } = mismatch;
        let excerpt = excerpt(&input, input_line);
        format!(
            "{}:{check_line}: error: {message}\n{excerpt}",
            path.display()
        )
    }))
}

/// Checks `input` against the directives in `checks`, and returns the first that does not hold.
pub fn check(checks: &[u8], input: &[u8], options: &Options) -> Result<Option<Mismatch>> {
    let steps = directive::parse(&canonical(checks, options), options)?;
    ensure!(
        options.allow_empty || !input.is_empty(),
        "the input is empty"
    );
    Ok(verify::verify(&steps, &canonical(input, options), options).err())
}

/// CRLF becomes LF and, unless blanks are strict, each run of them one space.
fn canonical(text: &[u8], options: &Options) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(index + 1) == Some(&b'\n') => {}
            b' ' | b'\t' if !options.strict_whitespace => {
                if out.last() != Some(&b' ') {
                    out.push(b' ');
                }
            }
            _ => out.push(byte),
        }
    }
    out
}

fn excerpt(input: &[u8], marked_line: usize) -> String {
    let shown = (1..)
        .zip(input.split(|&byte| byte == b'\n'))
        .skip(marked_line.saturating_sub(CONTEXT_LINES))
        .take(3 * CONTEXT_LINES)
        .map(|(number, line): (usize, _)| {
            let mark = if number == marked_line { '>' } else { ' ' };
            format!("\n{mark}{number:5}: {}", text::show(line))
        });
    format!(
        "Input, from around line {marked_line}:{}",
        shown.collect::<String>()
    )
}
