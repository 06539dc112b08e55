//! Reads the directives of a check file.

use super::options::{Options, is_prefix_byte};
use super::pattern::{self, Piece};
use crate::text::{self, eat, eat_token, eat_while, show};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `CHECK`, or `CHECK-COUNT-n`.
    Times(u32),
    Next,
    Same,
    Empty,
    Label,
    Not,
    Dag,
}

const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("LABEL", Kind::Label),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
];

pub struct Directive {
    pub kind: Kind,
    pub pieces: Vec<Piece>,
    pub line: usize,
    pub spelling: String,
}

/// A directive that matches in order, with the `DAG` and `NOT` directives before it.
pub struct Step {
    pub unordered: Vec<Rc<Directive>>,
    /// None stands for the end of the input.
    pub ordered: Option<Directive>,
}

pub fn parse(source: &[u8], options: &Options) -> Result<Vec<Step>> {
    let implicit_not = |text: &Vec<u8>| {
        let spelling = format!("--implicit-check-not={}", show(text));
        let pieces = pieces(Kind::Not, false, text, 0, options).context(spelling.clone())?;
        Ok(Rc::new(Directive {
            kind: Kind::Not,
            pieces,
            line: 0,
            spelling,
        }))
    };
    let implicit: Vec<_> = options
        .implicit_nots
        .iter()
        .map(implicit_not)
        .collect::<Result<_>>()?;

    let (checks, comments) = (options.checks(), options.comments());
    let mut used = HashSet::new();
    let mut steps = Vec::new();
    let mut unordered = implicit.clone();
    for (line, text) in text::lines(source)? {
        let found = directive(text, line, &checks, &comments, options);
        let Some((prefix, directive)) = found.with_context(|| format!("line {line}"))? else {
            continue;
        };
        used.insert(prefix);
        match directive.kind {
            Kind::Not | Kind::Dag => unordered.push(Rc::new(directive)),
            Kind::Next | Kind::Same | Kind::Empty if steps.is_empty() => {
                bail!(
                    "line {line}: '{}' has no {prefix}: line before it",
                    directive.spelling
                )
            }
            _ => steps.push(Step {
                unordered: std::mem::replace(&mut unordered, implicit.clone()),
                ordered: Some(directive),
            }),
        }
    }
    steps.push(Step {
        unordered,
        ordered: None,
    });

    let only_implicit = options.check_prefixes.is_empty() && !implicit.is_empty();
    let may_be_unused = only_implicit || (options.allow_unused_prefixes && !used.is_empty());
    if let Some(unused) = checks.iter().find(|prefix| !used.contains(**prefix)) {
        ensure!(may_be_unused, "no line has the prefix '{unused}:'");
    }
    Ok(steps)
}

/// The first directive on a line, and its prefix.
fn directive<'a>(
    text: &[u8],
    line: usize,
    checks: &[&'a str],
    comments: &[&str],
    options: &Options,
) -> Result<Option<(&'a str, Directive)>> {
    for start in (0..text.len()).filter(|&at| at == 0 || !is_prefix_byte(text[at - 1])) {
        let word = &text[start..];
        let begins = |prefix: &&&str| word.starts_with(prefix.as_bytes());
        if comments
            .iter()
            .filter(begins)
            .any(|prefix| word.get(prefix.len()) == Some(&b':'))
        {
            break;
        }
        let Some(&prefix) = checks
            .iter()
            .filter(begins)
            .max_by_key(|prefix| prefix.len())
        else {
            continue;
        };
        let mut rest = &word[prefix.len()..];
        if let Some((kind, is_literal)) = suffix(&mut rest)? {
            let pieces = pieces(kind, is_literal, rest, line, options)?;
            return Ok(Some((
                prefix,
                Directive {
                    kind,
                    pieces,
                    line,
                    spelling: show(word),
                },
            )));
        }
    }
    Ok(None)
}

/// Takes everything up to the colon: the kind, and whether `{LITERAL}` is there.
fn suffix(rest: &mut &[u8]) -> Result<Option<(Kind, bool)>> {
    let has_underscore = eat(rest, "_");
    let kind = if !has_underscore && !eat(rest, "-") {
        Kind::Times(1)
    } else if eat(rest, "COUNT-") {
        let count = show(eat_while(rest, |byte| byte.is_ascii_digit()))
            .parse()
            .ok();
        let count = count.filter(|&count| count > 0 && matches!(rest, [b':' | b'{', ..]));
        Kind::Times(count.context("COUNT needs a number above 0, then a colon")?)
    } else {
        let mut take = || {
            SUFFIXES
                .iter()
                .find(|(name, _)| eat(rest, name))
                .map(|&(_, kind)| kind)
        };
        let Some(kind) = take() else { return Ok(None) };
        for (name, other) in SUFFIXES {
            let negates = (kind == Kind::Not) != (other == Kind::Not);
            let combined = negates && rest.starts_with(format!("-{name}:").as_bytes());
            let has_label = kind == Kind::Label || other == Kind::Label;
            ensure!(
                !combined || has_label,
                "NOT cannot be combined with another suffix"
            );
        }
        kind
    };
    let is_literal = eat(rest, "{");
    if is_literal && !(eat_token(rest, "LITERAL") && eat_token(rest, "}")) || !eat(rest, ":") {
        return Ok(None);
    }
    ensure!(
        !has_underscore,
        "the directive is misspelled: '_' stands for '-'"
    );
    Ok(Some((kind, is_literal)))
}

fn pieces(
    kind: Kind,
    is_literal: bool,
    mut text: &[u8],
    line: usize,
    options: &Options,
) -> Result<Vec<Piece>> {
    if !(options.strict_whitespace && options.match_full_lines) {
        // The command line's patterns keep their leading blanks.
        text = if line == 0 {
            text.trim_ascii_end()
        } else {
            text.trim_ascii()
        };
    }
    if kind == Kind::Empty {
        ensure!(text.is_empty(), "EMPTY takes no pattern");
        return Ok(vec![Piece::regex("\\n$")]);
    }
    ensure!(!text.is_empty(), "the pattern is empty");
    if is_literal {
        return Ok(vec![Piece::Text(text.to_vec())]);
    }
    let mut pieces = pattern::parse(text, line)?;
    let has_variable = pieces.iter().any(Piece::involves_variable);
    ensure!(
        kind != Kind::Label || !has_variable,
        "LABEL cannot define or use a variable"
    );
    if options.match_full_lines && kind != Kind::Not {
        let blanks = if options.strict_whitespace { "" } else { " *" };
        for piece in &mut pieces {
            if let Piece::SameAs(index) = piece {
                *index += 1;
            }
        }
        pieces.insert(0, Piece::regex(&format!("^{blanks}")));
        pieces.push(Piece::regex(&format!("{blanks}$")));
    }
    Ok(pieces)
}
