//! Response files (`@FILE`), read the way clang reads them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};

use crate::file_identity::FileIdentity;

const MAX_DEPTH: usize = 64;
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Posix,
    Windows,
}

/// One argument after expansion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: OsString,
    /// The index of the argument on the command line that it is, or that it came from.
    pub origin: usize,
}

/// The arguments, with each response file replaced by its words.
pub fn expand(args: &[OsString], quoting: Quoting) -> Result<Vec<Word>> {
    let mut expansion = Expansion {
        quoting,
        words: Vec::new(),
        open_files: Vec::new(),
        files_left: MAX_FILES,
        bytes_left: MAX_BYTES,
    };
    for (origin, arg) in args.iter().enumerate() {
        expansion.add(arg.clone(), origin)?;
    }
    Ok(expansion.words)
}

struct Expansion {
    quoting: Quoting,
    words: Vec<Word>,
    /// Device and inode of the files being expanded, outermost first.
    open_files: Vec<FileIdentity>,
    files_left: usize,
    bytes_left: u64,
}

impl Expansion {
    fn add(&mut self, text: OsString, origin: usize) -> Result<()> {
        let Some((path, identity)) = regular_file(&text) else {
            self.words.push(Word { text, origin });
            return Ok(());
        };
        let name = path.display();
        ensure!(
            !self.open_files.contains(&identity),
            "the response file {name} includes itself"
        );
        ensure!(
            self.open_files.len() < MAX_DEPTH,
            "response files are nested more than {MAX_DEPTH} deep at {name}"
        );
        let words = self
            .read(path)
            .with_context(|| format!("cannot read the response file {name}"))?;
        self.open_files.push(identity);
        for word in words {
            self.add(word, origin)?;
        }
        self.open_files.pop();
        Ok(())
    }

    fn read(&mut self, path: &Path) -> Result<Vec<OsString>> {
        ensure!(
            self.files_left > 0,
            "the command uses more than {MAX_FILES} response files"
        );
        self.files_left -= 1;
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        ensure!(
            size <= self.bytes_left,
            "the command's response files hold more than {} MiB",
            MAX_BYTES >> 20
        );
        self.bytes_left -= size;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        split(&bytes, self.quoting)
    }
}

/// The file behind `@FILE`. What is missing is the compiler's to report.
fn regular_file(arg: &OsStr) -> Option<(&Path, FileIdentity)> {
    let path = Path::new(OsStr::from_bytes(arg.as_bytes().strip_prefix(b"@")?));
    Some((path, FileIdentity::of(path)?))
}

/// A pipe, such as the shell's `@<(…)`, can be read only once. Its words take its place.
pub fn inline_pipes(args: Vec<OsString>, quoting: Quoting) -> Result<Vec<OsString>> {
    use std::os::unix::fs::FileTypeExt;

    let mut inlined = Vec::with_capacity(args.len());
    for arg in args {
        let path = arg
            .as_bytes()
            .strip_prefix(b"@")
            .map(|path| Path::new(OsStr::from_bytes(path)));
        match path.filter(|path| path.metadata().is_ok_and(|file| file.file_type().is_fifo())) {
            Some(pipe) => {
                let mut bytes = Vec::new();
                File::open(pipe)
                    .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
                    .with_context(|| format!("cannot read the response file {}", pipe.display()))?;
                ensure!(
                    bytes.len() as u64 <= MAX_BYTES,
                    "{} holds more than {} MiB",
                    pipe.display(),
                    MAX_BYTES >> 20
                );
                inlined.extend(split(&bytes, quoting)?);
            }
            None => inlined.push(arg),
        }
    }
    Ok(inlined)
}

/// The contents of a response file with these words, which clang and every linker read alike.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for word in words {
        bytes.push(b'"');
        for &byte in word.as_bytes() {
            bytes.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            bytes.push(byte);
        }
        bytes.extend(b"\"\n");
    }
    bytes
}

/// The words in the contents of one response file.
pub fn split(bytes: &[u8], quoting: Quoting) -> Result<Vec<OsString>> {
    let decoded;
    let text = match Encoding::for_bom(bytes) {
        // Paths need not be valid text, so they stay bytes.
        None => bytes,
        Some((encoding, mark)) if encoding == UTF_8 => &bytes[mark..],
        Some((encoding, mark)) => {
            decoded = (encoding
                .decode_without_bom_handling_and_without_replacement(&bytes[mark..]))
            .context("it starts like UTF-16 but is not")?;
            decoded.as_bytes()
        }
    };
    let words = match quoting {
        Quoting::Posix => split_posix(text),
        Quoting::Windows => split_windows(text),
    };
    // Clang keeps each word as a C string.
    let up_to_nul = |mut word: Vec<u8>| {
        word.truncate(
            word.iter()
                .position(|&byte| byte == 0)
                .unwrap_or(word.len()),
        );
        OsString::from_vec(word)
    };
    Ok(words.into_iter().map(up_to_nul).collect())
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// Unlike in a shell, a backslash escapes within single quotes too, and `#` is plain text.
fn split_posix(text: &[u8]) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && is_space(byte) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(b'\\')),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.extend(word);
    words
}

/// Backslashes are plain text, except in a run that ends at a quote.
fn split_windows(mut text: &[u8]) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quoted = false;
    while let [byte, rest @ ..] = text {
        if !quoted && (is_space(*byte) || *byte == 0) {
            words.extend(word.take());
            text = rest;
            continue;
        }
        let word = word.get_or_insert_default();
        text = match (byte, rest) {
            (b'\\', _) => {
                let run = text.iter().take_while(|&&byte| byte == b'\\').count();
                let ends_at_quote = text.get(run) == Some(&b'"');
                word.extend(&text[..if ends_at_quote { run / 2 } else { run }]);
                let escapes_quote = ends_at_quote && run % 2 == 1;
                word.extend(escapes_quote.then_some(b'"'));
                &text[run + usize::from(escapes_quote)..]
            }
            (b'"', [b'"', after @ ..]) if quoted => {
                word.push(b'"');
                after
            }
            (b'"', _) => {
                quoted = !quoted;
                rest
            }
            _ => {
                word.push(*byte);
                rest
            }
        };
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn words(bytes: &[u8], quoting: Quoting) -> Vec<OsString> {
        split(bytes, quoting).unwrap()
    }

    fn at(path: &Path) -> String {
        format!("@{}", path.display())
    }

    #[test]
    fn posix_quoting_is_clangs_and_not_a_shells() {
        let text = br#"'x\y' #z "a b"c\ d 'it"s' "open"#;
        assert_eq!(
            words(text, Quoting::Posix),
            ["xy", "#z", "a bc d", "it\"s", "open"]
        );
    }

    #[test]
    fn windows_quoting_keeps_backslashes() {
        let text = br#"C:\a\b "C:\my dir\\" a\"b "x""y" 'p q'"#;
        assert_eq!(
            words(text, Quoting::Windows),
            [r"C:\a\b", r"C:\my dir\", "a\"b", "x\"y", "'p", "q'"]
        );
    }

    #[test]
    fn byte_order_marks_and_line_ends_do_not_reach_the_words() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| {
            "\u{feff}-c\r\né\r\n"
                .encode_utf16()
                .flat_map(unit)
                .collect::<Vec<_>>()
        };
        for bytes in [
            "\u{feff}-c\r\né\r\n".into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ] {
            assert_eq!(words(&bytes, Quoting::Posix), ["-c", "é"]);
        }
        assert!(split(b"\xff\xfe-", Quoting::Posix).is_err());
    }

    #[test]
    fn a_file_may_repeat_but_not_include_itself() {
        let directory = tempfile::tempdir().unwrap();
        let (outer, inner) = (
            directory.path().join("outer"),
            directory.path().join("inner"),
        );
        fs::write(&outer, format!("'{0}' '{0}' @absent", at(&inner))).unwrap();
        fs::write(&inner, "-c").unwrap();
        let args = ["-O2".into(), at(&outer).into()];
        let expanded = expand(&args, Quoting::Posix).unwrap();
        let found: Vec<_> = expanded
            .iter()
            .map(|word| (word.text.to_str().unwrap(), word.origin))
            .collect();
        assert_eq!(found, [("-O2", 0), ("-c", 1), ("-c", 1), ("@absent", 1)]);

        fs::write(&inner, format!("'{}'", at(&outer))).unwrap();
        let error = expand(&args, Quoting::Posix).unwrap_err().to_string();
        assert!(error.ends_with("outer includes itself"), "{error}");
    }

    #[test]
    fn files_that_multiply_or_nest_without_end_are_refused() {
        let directory = tempfile::tempdir().unwrap();
        let level = |depth: usize| directory.path().join(depth.to_string());
        for (depth, copies, cause) in [
            (40, 2, "10000 response files"),
            (70, 1, "more than 64 deep"),
        ] {
            for index in 0..depth {
                fs::write(
                    level(index),
                    format!("'{}' ", at(&level(index + 1))).repeat(copies),
                )
                .unwrap();
            }
            let error = expand(&[at(&level(0)).into()], Quoting::Posix).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }
}
