//! What follows a directive's colon: text, `{{regex}}` and `[[variables]]`.

use super::number::Block;
use super::variables::variable_name;
use crate::ere;
use crate::text::{eat, show};
use anyhow::{Context, Result, bail, ensure};
use memchr::memmem::find;

const MAX_PIECES: usize = 1000;

pub enum Piece {
    Text(Vec<u8>),
    Regex {
        translated: String,
        defines: Option<String>,
    },
    Variable(String),
    /// A variable that an earlier piece of the same pattern defines.
    SameAs(usize),
    Number(Block),
}

impl Piece {
    pub fn regex(translated: &str) -> Self {
        Self::Regex {
            translated: translated.into(),
            defines: None,
        }
    }

    pub fn defines_variable(&self) -> bool {
        matches!(
            self,
            Self::Regex {
                defines: Some(_),
                ..
            } | Self::Number(Block {
                defines: Some(_),
                ..
            })
        )
    }

    pub fn involves_variable(&self) -> bool {
        match self {
            Self::Text(_) | Self::Regex { .. } => self.defines_variable(),
            Self::Number(block) => self.defines_variable() || block.has_expression(),
            Self::Variable(_) | Self::SameAs(_) => true,
        }
    }
}

pub fn parse(mut text: &[u8], line: usize) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        ensure!(
            pieces.len() < MAX_PIECES,
            "the pattern has more than {MAX_PIECES} parts"
        );
        let piece = if eat(&mut text, "{{") {
            let end = find(text, b"}}").context("'{{' is not closed by '}}'")?;
            let translated = regex(&text[..end])?;
            text = &text[end + 2..];
            Piece::regex(&translated)
        } else if !text.starts_with(b"[[[") && eat(&mut text, "[[") {
            let end = block_end(text)?;
            let piece = block(&text[..end], line, &pieces)?;
            text = &text[end + 2..];
            piece
        } else {
            let opens = |&at: &usize| matches!(text[at..], [b'{', b'{', ..] | [b'[', b'[', ..]);
            let (plain, rest) = text.split_at((1..text.len()).find(opens).unwrap_or(text.len()));
            text = rest;
            Piece::Text(plain.to_vec())
        };
        pieces.push(piece);
    }
    Ok(pieces)
}

fn regex(source: &[u8]) -> Result<String> {
    ere::translate(source).with_context(|| format!("bad regular expression '{}'", show(source)))
}

/// Where the closing `]]` is, past any bracket expression inside.
fn block_end(text: &[u8]) -> Result<usize> {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(byte) = text.get(at) {
        match byte {
            b']' if depth == 0 && text[at..].starts_with(b"]]") => return Ok(at),
            b']' => depth = depth.checked_sub(1).context("']' closes nothing")?,
            b'[' => depth += 1,
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    bail!("'[[' is not closed by ']]'")
}

fn block(mut text: &[u8], line: usize, earlier: &[Piece]) -> Result<Piece> {
    if eat(&mut text, "#") || (text.starts_with(b"@LINE") && !text.contains(&b' ')) {
        let block = Block::parse(text, line)?;
        for name in block.variables_used() {
            let defines_it = |piece: &Piece| matches!(piece, Piece::Number(other) if other.defines.as_ref() == Some(name));
            ensure!(
                !earlier.iter().any(defines_it),
                "{name} is used on the line that defines it"
            );
        }
        return Ok(Piece::Number(block));
    }
    let malformed = format!("[[{}]] is not [[NAME]] or [[NAME:regex]]", show(text));
    let name = variable_name(&mut text).context(malformed.clone())?;
    if eat(&mut text, ":") {
        let translated = if text.is_empty() {
            String::new()
        } else {
            regex(text)?
        };
        return Ok(Piece::Regex {
            translated,
            defines: Some(name),
        });
    }
    ensure!(text.is_empty(), malformed);
    let definition = earlier.iter().rposition(
        |piece| matches!(piece, Piece::Regex { defines: Some(defined), .. } if *defined == name),
    );
    Ok(definition.map_or(Piece::Variable(name), Piece::SameAs))
}
