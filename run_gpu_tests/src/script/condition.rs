//! lit's boolean expressions over features: `hip && !(gfx{{11.*}} || cuda)`.

use crate::ere;
use crate::text::{MAX_NESTING, eat, eat_token, eat_while, show};
use anyhow::{Context, Result, ensure};
use memchr::memmem::find;
use regex_automata::MatchKind;
use std::collections::BTreeSet;

pub type Features = BTreeSet<String>;

/// Evaluates all of `text`, so that a mistake shows whatever the features are.
pub fn holds(mut text: &[u8], features: &Features) -> Result<bool> {
    let value = any(&mut text, features, 0)?;
    ensure!(
        text.is_empty(),
        "'&&', '||' or ',' is expected before '{}'",
        show(text)
    );
    Ok(value)
}

/// Splits a list at its commas, but for those inside a regular expression.
pub fn split_list(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut braces = 0usize;
    let separates = move |&byte: &u8| {
        match byte {
            b'{' => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            _ => {}
        }
        byte == b',' && braces == 0
    };
    text.split(separates)
        .map(<[u8]>::trim_ascii)
        .filter(|item| !item.is_empty())
}

fn any(text: &mut &[u8], features: &Features, depth: usize) -> Result<bool> {
    let mut value = all(text, features, depth)?;
    while eat_token(text, "||") {
        value |= all(text, features, depth)?;
    }
    Ok(value)
}

fn all(text: &mut &[u8], features: &Features, depth: usize) -> Result<bool> {
    let mut value = operand(text, features, depth)?;
    while eat_token(text, "&&") {
        value &= operand(text, features, depth)?;
    }
    Ok(value)
}

fn operand(text: &mut &[u8], features: &Features, depth: usize) -> Result<bool> {
    ensure!(depth < MAX_NESTING, "it nests deeper than {MAX_NESTING}");
    if eat_token(text, "!") {
        return Ok(!operand(text, features, depth + 1)?);
    }
    if eat_token(text, "(") {
        let value = any(text, features, depth + 1)?;
        ensure!(eat_token(text, ")"), "'(' is not closed");
        return Ok(value);
    }
    feature(text, features)
}

fn feature(text: &mut &[u8], features: &Features) -> Result<bool> {
    let mut expression = String::new();
    loop {
        let name = eat_while(text, |byte| {
            byte.is_ascii_alphanumeric() || b"-+=._".contains(&byte)
        });
        if !eat(text, "{{") {
            if expression.is_empty() {
                ensure!(
                    !name.is_empty(),
                    "a feature is expected at '{}'",
                    show(text)
                );
                return Ok(name == b"true" || features.contains(&show(name)));
            }
            let whole = format!("^{expression}{}$", ere::literal(name));
            let matcher = ere::compile(&whole, false, MatchKind::LeftmostFirst)?;
            let mut cache = matcher.create_cache();
            return Ok(features
                .iter()
                .any(|feature| matcher.is_match(&mut cache, feature)));
        }
        let end = find(text, b"}}").context("'{{' is not closed by '}}'")?;
        expression += &ere::literal(name);
        // lit's regular expressions are Python's, which `regex-automata` reads as they are.
        expression += &format!("(?:{})", show(&text[..end]));
        *text = &text[end + 2..];
    }
}
