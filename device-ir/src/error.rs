//! Why a module cannot be rewritten.

use std::fmt;

/// Of a line that an error quotes. A constant can make a line of megabytes.
const MOST_QUOTED_BYTES: usize = 400;

/// A message for the user. Mostly it quotes the line of IR that was not understood.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn expected(what: &str, line: &str) -> Self {
        let line = line.trim();
        let end = line.floor_char_boundary(MOST_QUOTED_BYTES);
        let (quoted, rest) = (&line[..end], if end < line.len() { "…" } else { "" });
        Self(format!(
            "cannot understand this line of IR (expected {what}): {quoted}{rest}"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
