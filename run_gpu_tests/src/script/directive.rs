//! Finds the directives in a test file, and joins their continuation lines.

use crate::text::{self, eat, eat_token};
use anyhow::anyhow;

/// A directive that cannot be understood.
#[derive(Debug)]
pub struct Malformed {
    pub line: usize,
    pub cause: anyhow::Error,
}

impl Malformed {
    pub(super) fn at(line: usize) -> impl FnOnce(anyhow::Error) -> Self {
        move |cause| Self { line, cause }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keyword {
    Run,
    Requires,
    Unsupported,
    ExpectedFailure,
    Define,
    Redefine,
}

const KEYWORDS: [(&str, Keyword); 6] = [
    ("RUN", Keyword::Run),
    ("REQUIRES", Keyword::Requires),
    ("UNSUPPORTED", Keyword::Unsupported),
    ("XFAIL", Keyword::ExpectedFailure),
    ("DEFINE", Keyword::Define),
    ("REDEFINE", Keyword::Redefine),
];

pub struct Directive {
    pub keyword: Keyword,
    pub line: usize,
    pub text: Vec<u8>,
}

pub fn parse(source: &[u8]) -> Result<Vec<Directive>, Malformed> {
    let mut directives = Vec::new();
    let mut unfinished: Option<Directive> = None;
    for (line, text) in text::lines(source).map_err(Malformed::at(1))? {
        if comments(text).any(|comment| comment.trim_ascii() == b"END.") {
            break;
        }
        let found = comments(text).find_map(keyword).transpose();
        let Some((keyword, text)) = found.map_err(Malformed::at(line))? else {
            continue;
        };
        let mut directive = unfinished.take().unwrap_or(Directive {
            keyword,
            line,
            text: Vec::new(),
        });
        if directive.keyword != keyword {
            return Err(dangling(&directive));
        }
        directive.text.extend(text.trim_ascii());
        if directive.text.pop_if(|last| *last == b'\\').is_some() {
            if !directive.text.ends_with(b" ") {
                directive.text.push(b' ');
            }
            unfinished = Some(directive);
        } else {
            directives.push(directive);
        }
    }
    unfinished.map_or(Ok(directives), |directive| Err(dangling(&directive)))
}

fn dangling(directive: &Directive) -> Malformed {
    let cause = anyhow!("the directive ends in '\\', but no directive of its kind continues it");
    Malformed::at(directive.line)(cause)
}

/// What follows each `//` and `#` on a line.
fn comments(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..line.len()).filter_map(|at| {
        let mut rest = &line[at..];
        (eat(&mut rest, "//") || eat(&mut rest, "#")).then_some(rest)
    })
}

fn keyword(comment: &[u8]) -> Option<anyhow::Result<(Keyword, &[u8])>> {
    KEYWORDS.iter().find_map(|&(name, keyword)| {
        let mut rest = comment;
        // A no-break space comes with text pasted from a web page.
        while eat_token(&mut rest, "\u{a0}") {}
        if !eat(&mut rest, name) {
            return None;
        }
        if eat(&mut rest, ":") {
            return Some(Ok((keyword, rest)));
        }
        // Skipping it would let the test pass without the line.
        eat_token(&mut rest, ":")
            .then(|| Err(anyhow!("no blank may stand between {name} and its colon")))
    })
}
