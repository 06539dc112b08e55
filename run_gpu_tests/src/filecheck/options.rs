//! FileCheck's command line. As in all LLVM tools, an option takes one dash or two.

use super::number;
use super::variables::{Number, Variables, variable_name};
use crate::text::{eat, show};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

#[derive(Default)]
pub struct Options {
    pub(super) check_file: Option<PathBuf>,
    pub(super) input_file: Option<PathBuf>,
    pub(super) check_prefixes: Vec<String>,
    pub(super) comment_prefixes: Vec<String>,
    pub(super) implicit_nots: Vec<Vec<u8>>,
    pub(super) variables: Variables,
    pub(super) allow_empty: bool,
    pub(super) allow_unused_prefixes: bool,
    pub(super) ignore_case: bool,
    pub(super) match_full_lines: bool,
    pub(super) scoped_variables: bool,
    pub(super) strict_whitespace: bool,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut options = Self::default();
        while let Some(argument) = arguments.next() {
            let mut word = argument.as_bytes();
            if !(eat(&mut word, "--") || eat(&mut word, "-")) {
                ensure!(
                    options.check_file.is_none(),
                    "more than one check file was given"
                );
                options.check_file = Some(argument.into());
                continue;
            }
            let (name, attached) = match word.iter().position(|&byte| byte == b'=') {
                _ if word.starts_with(b"D") => ("D".into(), Some(&word[1..])),
                Some(equals) => (show(&word[..equals]), Some(&word[equals + 1..])),
                None => (show(word), None),
            };
            let mut value = || {
                attached
                    .map(<[u8]>::to_vec)
                    .or_else(|| arguments.next().map(OsString::into_vec))
                    .with_context(|| format!("--{name} needs a value"))
            };
            let switch = || match attached {
                None | Some(b"" | b"1" | b"true" | b"True" | b"TRUE") => Ok(true),
                Some(b"0" | b"false" | b"False" | b"FALSE") => Ok(false),
                Some(other) => bail!("--{name} takes true or false, not '{}'", show(other)),
            };
            let list = |value: Vec<u8>| {
                show(&value)
                    .split(',')
                    .map(String::from)
                    .collect::<Vec<_>>()
            };
            match name.as_str() {
                "check-prefix" | "check-prefixes" => options.check_prefixes.extend(list(value()?)),
                "comment-prefixes" => options.comment_prefixes.extend(list(value()?)),
                "implicit-check-not" => options.implicit_nots.push(value()?),
                "input-file" => {
                    let path = OsString::from_vec(value()?);
                    options.input_file = (path != "-").then(|| path.into());
                }
                "D" => options.define(&value()?)?,
                "allow-empty" => options.allow_empty = switch()?,
                "allow-unused-prefixes" => options.allow_unused_prefixes = switch()?,
                "enable-var-scope" => options.scoped_variables = switch()?,
                "ignore-case" => options.ignore_case = switch()?,
                "match-full-lines" => options.match_full_lines = switch()?,
                "strict-whitespace" => options.strict_whitespace = switch()?,
                // A mismatch always shows the input, which is what this mode asks for.
                "dump-input" if value()? == b"fail" => {}
                _ => bail!(
                    "the option {} is not built in; put LLVM's FileCheck on PATH to use it",
                    argument.display()
                ),
            }
        }
        options.check_prefix_names()?;
        Ok(options)
    }

    /// `NAME=text` or `#[%x,]NAME=expression`.
    fn define(&mut self, definition: &[u8]) -> Result<()> {
        let malformed = || format!("-D{} is not -DNAME=VALUE", show(definition));
        let equals = definition
            .iter()
            .position(|&byte| byte == b'=')
            .with_context(malformed)?;
        let (mut name, value) = (&definition[..equals], &definition[equals + 1..]);
        if eat(&mut name, "#") {
            let block = number::Block::parse(&[name, b":", value].concat(), 0)?;
            let Number { value, format } =
                block.evaluate(&self.variables)?.with_context(malformed)?;
            let name = block.defines.with_context(malformed)?;
            self.variables
                .numbers
                .insert(name, Number { value, format });
        } else {
            let variable = variable_name(&mut name).filter(|_| name.is_empty());
            self.variables
                .strings
                .insert(variable.with_context(malformed)?, value.to_vec());
        }
        Ok(())
    }

    pub(super) fn checks(&self) -> Vec<&str> {
        or_default(&self.check_prefixes, &["CHECK"])
    }

    pub(super) fn comments(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    fn check_prefix_names(&self) -> Result<()> {
        let all = [self.checks(), self.comments()].concat();
        for (index, prefix) in all.iter().enumerate() {
            let is_word = !prefix.is_empty() && prefix.bytes().all(is_prefix_byte);
            ensure!(
                is_word,
                "the prefix '{prefix}' must be letters, digits, '-' and '_'"
            );
            ensure!(
                !all[..index].contains(prefix),
                "the prefix '{prefix}' is given twice"
            );
        }
        Ok(())
    }
}

pub(super) fn is_prefix_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    match given {
        [] => default.to_vec(),
        _ => given.iter().map(String::as_str).collect(),
    }
}
