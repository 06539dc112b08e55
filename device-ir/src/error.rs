use std::fmt;

/// A constant can make a line of megabytes.
const MOST_QUOTED_BYTES: usize = 400;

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
