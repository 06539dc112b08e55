//! The `%` substitutions of a RUN line. One pass, so that what is put in is never read again.

use super::condition::{self, Features};
use super::shell::Command;
use crate::text::{MAX_NESTING, eat, eat_token, eat_while, show};
use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::find;
use std::collections::HashMap;

/// A bound on the text that one line may expand through, repeats included.
const MAX_EXPANDED_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub enum Value {
    /// Words to be taken literally, such as paths.
    Words(Vec<Vec<u8>>),
    /// Shell syntax, such as a launcher with its options.
    Source(Vec<u8>),
}

#[derive(Clone, Default)]
pub struct Substitutions {
    /// `%name`.
    pub fixed: Vec<(&'static str, Value)>,
    /// `%{name}`, whose text is expanded where it is used.
    pub defined: HashMap<Vec<u8>, Vec<u8>>,
}

impl Substitutions {
    pub fn expand(&self, text: &[u8], features: &Features) -> Result<Vec<u8>> {
        let mut expander = Expander {
            substitutions: self,
            features,
            command: Command::default(),
            expanded_bytes: 0,
        };
        expander.expand(text, 0)?;
        Ok(expander.command.text().trim_ascii_start().to_vec())
    }
}

struct Expander<'a> {
    substitutions: &'a Substitutions,
    features: &'a Features,
    command: Command,
    expanded_bytes: usize,
}

impl Expander<'_> {
    fn expand(&mut self, mut text: &[u8], depth: usize) -> Result<()> {
        ensure!(
            depth < MAX_NESTING,
            "substitutions nest deeper than {MAX_NESTING}; does one use itself?"
        );
        self.expanded_bytes += text.len();
        ensure!(
            self.expanded_bytes <= MAX_EXPANDED_BYTES,
            "the command is longer than 1 MiB"
        );
        loop {
            self.command
                .push_source(eat_while(&mut text, |byte| byte != b'%'));
            if !eat(&mut text, "%") {
                return Ok(());
            }
            if eat(&mut text, "%") {
                self.command.push_source(b"%");
            } else if eat(&mut text, "if ") {
                let chosen = conditional(&mut text, self.features)?;
                self.expand(chosen, depth + 1)?;
            } else if let Some(name) = braced_name(&mut text) {
                let value = self.substitutions.defined.get(name);
                let value = value.with_context(|| format!("%{{{}}} is not defined", show(name)))?;
                self.expand(value, depth + 1)?;
            } else {
                self.fixed(&mut text)?;
            }
        }
    }

    fn fixed(&mut self, text: &mut &[u8]) -> Result<()> {
        if text.starts_with(b"clang_") || text.starts_with(b"clangxx_") {
            let name = eat_while(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
            bail!("there is no substitution %{}", show(name));
        }
        let candidates = self.substitutions.fixed.iter();
        let longest = candidates
            .filter(|(name, _)| text.starts_with(name.as_bytes()))
            .max_by_key(|(name, _)| name.len());
        let Some((name, value)) = longest else {
            // Such as the `%p` and `%m` of a profile's name.
            self.command.push_source(b"%");
            return Ok(());
        };
        eat(text, name);
        match value {
            Value::Source(source) => self.command.push_source(source),
            Value::Words(words) => {
                for (index, word) in words.iter().enumerate() {
                    self.command.push_source(if index > 0 { b" " } else { b"" });
                    self.command.push_literal(word);
                }
            }
        }
        Ok(())
    }
}

/// Takes `{name}` from the front of `text`.
pub fn braced_name<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut rest = text.strip_prefix(b"{")?;
    let name = eat_while(&mut rest, |byte| {
        byte.is_ascii_alphanumeric() || b"-_:".contains(&byte)
    });
    *text = rest.strip_prefix(b"}").filter(|_| !name.is_empty())?;
    Some(name)
}

/// Takes `CONDITION %{ then %} [%else %{ otherwise %}]`, and returns the branch that applies.
fn conditional<'a>(text: &mut &'a [u8], features: &Features) -> Result<&'a [u8]> {
    let (test, rest) = text.split_at(find(text, b"%{").context("%if lacks its '%{'")?);
    *text = rest;
    let then = branch(text)?;
    let mut after = *text;
    let mut otherwise: &[u8] = b"";
    if eat_token(&mut after, "%else") {
        otherwise = branch(&mut after)?;
        *text = after;
    }
    Ok(if condition::holds(test, features)? {
        then
    } else {
        otherwise
    })
}

fn branch<'a>(text: &mut &'a [u8]) -> Result<&'a [u8]> {
    ensure!(eat_token(text, "%{"), "%else lacks its '%{{'");
    let (body, mut depth) = (*text, 0usize);
    loop {
        eat_while(text, |byte| byte != b'%');
        let length = body.len() - text.len();
        ensure!(eat(text, "%"), "'%{{' is not closed by '%}}'");
        if eat(text, "%") || braced_name(text).is_some() {
            continue;
        }
        if eat(text, "{") {
            depth += 1;
        } else if eat(text, "}") {
            let Some(outer) = depth.checked_sub(1) else {
                return Ok(&body[..length]);
            };
            depth = outer;
        }
    }
}
