//! Finds a pattern as POSIX does: the leftmost match, and of those the longest.

use super::pattern::Piece;
use super::variables::{Format, Variables};
use crate::ere;
use anyhow::{Context, Result};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::{Anchored, Input, MatchKind};
use std::ops::Range;

/// How many ways of dividing the text among a pattern's pieces are tried.
const MAX_ATTEMPTS: usize = 1_000_000;

/// Finds `pieces` in `haystack`, and sets the variables that they define.
pub fn search(
    pieces: &[Piece],
    haystack: &[u8],
    variables: &mut Variables,
    ignore_case: bool,
) -> Result<Option<Range<usize>>> {
    if let ([Piece::Text(plain)], false) = (pieces, ignore_case) {
        return Ok(memchr::memmem::find(haystack, plain).map(|start| start..start + plain.len()));
    }
    let (expressions, formats) = resolve(pieces, variables)?;
    // As in LLVM, a pattern of nothing but empty variables matches nowhere.
    if !pieces.iter().any(Piece::defines_variable) && expressions.iter().all(String::is_empty) {
        return Ok(None);
    }
    let Some(spans) = locate(pieces, &expressions, haystack, ignore_case)? else {
        return Ok(None);
    };
    for ((piece, span), format) in pieces.iter().zip(&spans).zip(formats) {
        let matched = &haystack[span.clone()];
        match piece {
            Piece::Regex {
                defines: Some(name),
                ..
            } => {
                variables.strings.insert(name.clone(), matched.to_vec());
            }
            Piece::Number(block) => {
                if let Some(name) = &block.defines {
                    variables
                        .numbers
                        .insert(name.clone(), format.read(matched)?);
                }
            }
            _ => {}
        }
    }
    Ok(spans
        .first()
        .zip(spans.last())
        .map(|(first, last)| first.start..last.end))
}

/// For each piece, its regular expression and the format of its number.
fn resolve(pieces: &[Piece], variables: &Variables) -> Result<(Vec<String>, Vec<Format>)> {
    let resolve_piece = |piece: &Piece| {
        let expression = match piece {
            Piece::Text(plain) => ere::literal(plain),
            Piece::Regex { translated, .. } => translated.clone(),
            Piece::Variable(name) => {
                let value = variables.strings.get(name);
                ere::literal(value.with_context(|| format!("{name} is not defined"))?)
            }
            // A stand-in that lets too much through; `Divider` compares the bytes.
            Piece::SameAs(index) => match &pieces[*index] {
                Piece::Regex { translated, .. }
                    if !translated.contains("(?:^") && !translated.contains('$') =>
                {
                    translated.clone()
                }
                _ => ".*".into(),
            },
            Piece::Number(block) => {
                let format = block.format.unwrap_or_default();
                return Ok(match block.evaluate(variables)? {
                    Some(number) => (number.text()?, number.format),
                    None => (format.wildcard().into(), format),
                });
            }
        };
        Ok((expression, Format::default()))
    };
    pieces.iter().map(resolve_piece).collect()
}

/// The span of each piece in the first match.
fn locate(
    pieces: &[Piece],
    expressions: &[String],
    haystack: &[u8],
    ignore_case: bool,
) -> Result<Option<Vec<Range<usize>>>> {
    let whole: String = expressions
        .iter()
        .map(|piece| format!("({piece})"))
        .collect();
    let leftmost = ere::compile(&whole, ignore_case, MatchKind::LeftmostFirst)?;
    let longest = ere::compile(&whole, ignore_case, MatchKind::All)?;
    let mut cache = leftmost.create_cache();
    let mut first_start = |from: usize| {
        let found = leftmost.find(&mut cache, Input::new(haystack).range(from..));
        found.map(|found| found.start())
    };

    // Of two alternatives an automaton's group takes the first, and a POSIX variable the longer.
    let may_differ = whole.contains('|') && pieces.iter().any(Piece::defines_variable);
    if !may_differ && !pieces.iter().any(|piece| matches!(piece, Piece::SameAs(_))) {
        return Ok(first_start(0).map(|start| {
            let mut captures = longest.create_captures();
            let input = Input::new(haystack).range(start..).anchored(Anchored::Yes);
            longest.search(&mut longest.create_cache(), &input, &mut captures);
            captures
                .iter()
                .skip(1)
                .flatten()
                .map(|span| span.range())
                .collect()
        }));
    }

    let compile = |piece: &String| ere::compile(piece, ignore_case, MatchKind::All);
    let mut divider = Divider {
        pieces,
        matchers: &expressions
            .iter()
            .map(compile)
            .collect::<Result<Vec<_>>>()?,
        haystack,
        spans: Vec::new(),
        attempts_left: MAX_ATTEMPTS,
    };
    let mut from = 0;
    while let Some(start) = first_start(from) {
        for end in ends(&longest, haystack, start..haystack.len()) {
            if divider.divide(start..end)? {
                return Ok(Some(divider.spans));
            }
        }
        from = start + 1;
    }
    Ok(None)
}

/// Every place in `span` where a match from its start can end, the furthest first.
fn ends(matcher: &PikeVM, haystack: &[u8], span: Range<usize>) -> impl Iterator<Item = usize> {
    let mut cache = matcher.create_cache();
    let mut limit = Some(span.end);
    std::iter::from_fn(move || {
        let input = Input::new(haystack)
            .range(span.start..limit?)
            .anchored(Anchored::Yes);
        let end = matcher.find(&mut cache, input)?.end();
        limit = end.checked_sub(1).filter(|&limit| limit >= span.start);
        Some(end)
    })
}

/// Backtracks over the pieces, giving each the most it can take, and can require two to be equal.
struct Divider<'a> {
    pieces: &'a [Piece],
    matchers: &'a [PikeVM],
    haystack: &'a [u8],
    spans: Vec<Range<usize>>,
    attempts_left: usize,
}

impl Divider<'_> {
    /// Whether the pieces that have no span yet can cover `rest` exactly.
    fn divide(&mut self, rest: Range<usize>) -> Result<bool> {
        let (index, haystack) = (self.spans.len(), self.haystack);
        let candidates: Vec<usize> = match self.pieces.get(index) {
            None => return Ok(rest.is_empty()),
            Some(Piece::SameAs(earlier)) => {
                let value = &haystack[self.spans[*earlier].clone()];
                let repeats = haystack[rest.clone()].starts_with(value);
                repeats
                    .then_some(rest.start + value.len())
                    .into_iter()
                    .collect()
            }
            Some(_) => ends(&self.matchers[index], haystack, rest.clone()).collect(),
        };
        for end in candidates {
            let attempts_left = self.attempts_left.checked_sub(1);
            self.attempts_left = attempts_left.context("the pattern is too ambiguous to search")?;
            self.spans.push(rest.start..end);
            if self.divide(end..rest.end)? {
                return Ok(true);
            }
            self.spans.pop();
        }
        Ok(false)
    }
}
