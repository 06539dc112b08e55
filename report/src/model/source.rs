//! Source files as people save them: CRLF, a byte-order mark, any encoding.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::span::Span;

/// The lines of a file. They stay bytes, because the mapping's columns count bytes.
pub struct Source {
    pub lines: Vec<Vec<u8>>,
    /// How many columns the byte-order mark took from the first line.
    bom_size: usize,
}

impl Source {
    pub fn new(bytes: &[u8]) -> Self {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        // Like clang, end a line at LF, CRLF or a lone CR.
        let lines = text
            .split_inclusive(|&byte| byte == b'\n')
            .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
            .flat_map(|line| {
                line.strip_suffix(b"\r")
                    .unwrap_or(line)
                    .split(|&byte| byte == b'\r')
            });
        Self {
            lines: lines.map(<[u8]>::to_vec).collect(),
            bom_size: bytes.len() - text.len(),
        }
    }

    /// Another text, whose bytes are in the same places.
    pub fn with_lines(&self, lines: Vec<Vec<u8>>) -> Self {
        Self {
            lines,
            bom_size: self.bom_size,
        }
    }

    /// The column of a line's first byte.
    pub fn first_column(&self, line: u32) -> u32 {
        1 + if line == 1 { self.bom_size as u32 } else { 0 }
    }

    /// The index of a line, and the bytes of it that `span` covers.
    pub fn bytes_of(&self, span: Span, line: u32) -> Option<(usize, Range<usize>)> {
        let index = line.checked_sub(1)? as usize;
        let size = self.lines.get(index)?.len();
        let skipped = self.first_column(line) as usize;
        let offset = |column: u32| (column as usize).saturating_sub(skipped).min(size);
        let start = if line == span.start.0 {
            offset(span.start.1)
        } else {
            0
        };
        let end = if line == span.end.0 {
            offset(span.end.1)
        } else {
            size
        };
        Some((index, start..end.max(start)))
    }

    pub fn first_line_of(&self, span: Span) -> String {
        let bytes = self
            .bytes_of(span, span.start.0)
            .map(|(index, bytes)| &self.lines[index][bytes]);
        String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
    }

    pub fn numbered(&self) -> impl Iterator<Item = (u32, &[u8])> {
        (1..).zip(self.lines.iter().map(Vec::as_slice))
    }
}

/// Reads each file once.
#[derive(Default)]
pub struct Sources(RefCell<HashMap<String, Rc<Source>>>);

impl Sources {
    pub fn read(&self, path: &str) -> std::io::Result<Rc<Source>> {
        if let Some(source) = self.0.borrow().get(path) {
            return Ok(source.clone());
        }
        // Only a regular file is read: a unit compiled from a pipe is mapped to /dev/stdin, where a
        // read would wait.
        let file = with_original_bytes(path.as_ref());
        if !file.metadata()?.is_file() {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        let source = Rc::new(Source::new(&std::fs::read(file)?));
        self.0.borrow_mut().insert(path.to_owned(), source.clone());
        Ok(source)
    }

    /// The text of a line, which is empty if the file is not at hand.
    pub fn line(&self, path: &str, line: u32) -> String {
        let text = |source: Rc<Source>| {
            Some(
                String::from_utf8_lossy(source.lines.get(line.checked_sub(1)? as usize)?)
                    .into_owned(),
            )
        };
        self.read(path).ok().and_then(text).unwrap_or_default()
    }
}

/// `llvm-cov` puts U+FFFD for what is not UTF-8 in a path. This finds the names that read so.
pub fn with_original_bytes(path: &Path) -> PathBuf {
    path.iter().fold(PathBuf::new(), |folder, name| {
        let original = || {
            let is_mangled = name.to_str()?.contains(char::REPLACEMENT_CHARACTER);
            let entries = is_mangled.then(|| Path::new(".").join(&folder).read_dir())?;
            let names = entries.ok()?.flatten().map(|entry| entry.file_name());
            let fitting = Vec::from_iter(names.filter(|own| *name == *own.to_string_lossy()));
            <[_; 1]>::try_from(fitting).ok()
        };
        original().map_or_else(|| folder.join(name), |[only]| folder.join(only))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_as_clang_numbers_them() {
        let source = Source::new(b"\xef\xbb\xbfa\r\n\r\nb\rc\nd");
        assert_eq!(source.lines, ["a", "", "b", "c", "d"].map(str::as_bytes));
        assert_eq!(source.bom_size, 3);
    }
}
