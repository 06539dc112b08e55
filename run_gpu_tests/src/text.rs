//! Reading test files as people save them, and taking bytes apart.

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The largest test or check file.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// How deeply parentheses, `%if` and `%{name}` may nest.
pub const MAX_NESTING: usize = 64;

pub fn read_file(path: &Path, limit: u64) -> Result<Vec<u8>> {
    File::open(path)
        .map_err(Into::into)
        .and_then(|file| read_all(file, limit))
        .with_context(|| format!("cannot read {}", path.display()))
}

pub fn read_all(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "it is larger than {} MiB",
        limit >> 20
    );
    Ok(bytes)
}

/// The lines of a source file, numbered from 1, whether they end in LF, CRLF or CR.
pub fn lines(source: &[u8]) -> Result<impl Iterator<Item = (usize, &[u8])>> {
    let (encoding, mark) = Encoding::for_bom(source).unwrap_or((UTF_8, 0));
    ensure!(
        encoding == UTF_8,
        "the file is UTF-16, which clang cannot read; save it as UTF-8"
    );
    // Commands and patterns need not be valid text, so they stay bytes.
    let lines = source[mark..]
        .split(|&byte| byte == b'\n')
        .flat_map(|line| {
            line.strip_suffix(b"\r")
                .unwrap_or(line)
                .split(|&byte| byte == b'\r')
        });
    Ok((1..).zip(lines))
}

/// Removes `prefix` from the front of `text`, if it is there.
pub fn eat(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes())
        .map(|rest| *text = rest)
        .is_some()
}

/// As `eat`, and removes the blanks before `prefix` in any case.
pub fn eat_token(text: &mut &[u8], prefix: &str) -> bool {
    *text = text.trim_ascii_start();
    eat(text, prefix)
}

/// Removes the leading bytes that satisfy `wanted`, and returns them.
pub fn eat_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let length = text.iter().take_while(|&&byte| wanted(byte)).count();
    let (head, tail) = text.split_at(length);
    *text = tail;
    head
}

/// The bytes as text, for a message.
pub fn show(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
