//! Putting a path into a shell command, whatever quotes are open there.

use gpu_pgo_toolchain::process::shell_word;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Bare,
    SingleQuotes,
    DoubleQuotes,
}

/// `word` as one word of a command. It is left alone if the shell would leave it alone.
pub fn quote(word: &[u8]) -> Vec<u8> {
    shell_word(OsStr::from_bytes(word)).into_vec()
}

fn inside_single_quotes(word: &[u8]) -> Vec<u8> {
    word.split(|&byte| byte == b'\'')
        .collect::<Vec<_>>()
        .join(&b"'\\''"[..])
}

/// A command being written, which knows the quotes that are open at its end.
#[derive(Default)]
pub struct Command {
    text: Vec<u8>,
    open: Vec<Context>,
    after_backslash: bool,
}

impl Command {
    fn context(&self) -> Context {
        self.open.last().copied().unwrap_or(Context::Bare)
    }

    /// Adds shell syntax.
    pub fn push_source(&mut self, source: &[u8]) {
        for &byte in source {
            if !std::mem::take(&mut self.after_backslash) {
                self.track(byte);
            }
            self.text.push(byte);
        }
    }

    fn track(&mut self, byte: u8) {
        match (self.context(), byte) {
            (Context::SingleQuotes, b'\'')
            | (Context::DoubleQuotes, b'"')
            | (Context::Bare, b')') => {
                self.open.pop();
            }
            (Context::SingleQuotes, _) => {}
            (_, b'\\') => self.after_backslash = true,
            (Context::Bare, b'\'') => self.open.push(Context::SingleQuotes),
            (Context::Bare, b'"') => self.open.push(Context::DoubleQuotes),
            (Context::Bare, b'(') => self.open.push(Context::Bare),
            (Context::DoubleQuotes, b'(') if self.text.ends_with(b"$") => {
                self.open.push(Context::Bare)
            }
            _ => {}
        }
    }

    /// Adds text that the shell must take literally.
    pub fn push_literal(&mut self, word: &[u8]) {
        self.after_backslash = false;
        match self.context() {
            Context::Bare => self.text.extend(quote(word)),
            Context::SingleQuotes => self.text.extend(inside_single_quotes(word)),
            Context::DoubleQuotes => {
                for &byte in word {
                    if b"\"$\\`".contains(&byte) {
                        self.text.push(b'\\');
                    }
                    self.text.push(byte);
                }
            }
        }
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }
}
