//! POSIX extended regular expressions as LLVM reads them, translated for `regex-automata`.
//!
//! The dialects differ where it would go unnoticed: `\d` is the letter d, a backslash in brackets
//! is itself, and a negated set never matches a newline.

use anyhow::{Context, Result, bail, ensure};
use regex_automata::MatchKind;
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::util::syntax;

const MAX_REPEAT: u32 = 255;
const MAX_COMPILED_BYTES: usize = 16 << 20;
const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit",
];

/// Compiles an expression that is already in `regex-automata`'s syntax. It matches bytes.
pub fn compile(expression: &str, ignore_case: bool, kind: MatchKind) -> Result<PikeVM> {
    let syntax = syntax::Config::new()
        .unicode(false)
        .utf8(false)
        .multi_line(true)
        .case_insensitive(ignore_case);
    let automaton = thompson::Config::new()
        .utf8(false)
        .nfa_size_limit(Some(MAX_COMPILED_BYTES));
    PikeVM::builder()
        .configure(PikeVM::config().match_kind(kind))
        .syntax(syntax)
        .thompson(automaton)
        .build(expression)
        .context("the regular expression is too large or too deeply nested")
}

/// An expression that matches exactly these bytes.
pub fn literal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect()
}

/// What came last, which decides whether a repetition or the end of a branch may follow.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    GroupStart,
    BranchStart,
    Atom,
    Unrepeatable,
}

/// Translates `source` into one group that captures nothing.
pub fn translate(source: &[u8]) -> Result<String> {
    let mut out = String::from("(?:");
    let mut rest = source;
    let mut depth = 0usize;
    let mut last = Last::BranchStart;
    while let Some(&byte) = rest.split_off_first() {
        let starts_bound = byte == b'{' && rest.first().is_some_and(u8::is_ascii_digit);
        let (text, next) = match byte {
            b'(' => {
                depth += 1;
                ("(?:".into(), Last::GroupStart)
            }
            b')' => {
                depth = depth.checked_sub(1).context("')' closes nothing")?;
                ensure!(last != Last::BranchStart, "an alternative is empty");
                (")".into(), Last::Atom)
            }
            b'|' => {
                let is_empty = matches!(last, Last::GroupStart | Last::BranchStart);
                ensure!(!is_empty, "an alternative is empty");
                ("|".into(), Last::BranchStart)
            }
            _ if starts_bound || b"*+?".contains(&byte) => {
                ensure!(last == Last::Atom, "'{}' repeats nothing", byte as char);
                let text = if starts_bound {
                    bound(&mut rest)?
                } else {
                    char::from(byte).into()
                };
                (text, Last::Unrepeatable)
            }
            b'^' => ("^".into(), Last::Unrepeatable),
            b'$' | b'.' => (char::from(byte).into(), Last::Atom),
            b'[' => (set(&mut rest)?, Last::Atom),
            b'\\' => match rest.split_off_first() {
                None => bail!("it ends in a backslash"),
                Some(b'1'..=b'9' | b'g') => {
                    bail!("back-references are not built in; use a variable")
                }
                Some(&escaped) => (literal(&[escaped]), Last::Atom),
            },
            _ => (literal(&[byte]), Last::Atom),
        };
        out += &text;
        last = next;
    }
    ensure!(depth == 0, "'(' is not closed");
    ensure!(last != Last::BranchStart, "an alternative is empty");
    Ok(out + ")")
}

/// `{m}`, `{m,}` or `{m,n}`, after its brace.
fn bound(rest: &mut &[u8]) -> Result<String> {
    let end = rest
        .iter()
        .position(|&byte| byte == b'}')
        .context("'{' is not closed")?;
    let text = String::from_utf8_lossy(&rest[..end]).into_owned();
    *rest = &rest[end + 1..];
    let count = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
    let (least, most): (Option<u32>, _) = match text.split_once(',') {
        None => (count(&text), count(&text)),
        Some((least, "")) => (count(least), Some(MAX_REPEAT)),
        Some((least, most)) => (count(least), count(most)),
    };
    let is_valid = least.is_some() && least <= most && most <= Some(MAX_REPEAT);
    ensure!(is_valid, "{{{text}}} is not a count from 0 to {MAX_REPEAT}");
    Ok(format!("{{{text}}}"))
}

/// A bracket expression, after its bracket.
fn set(rest: &mut &[u8]) -> Result<String> {
    let mut out = String::from("[");
    if let Some(after) = rest.strip_prefix(b"^") {
        out += "^\\n";
        *rest = after;
    }
    let mut is_first = true;
    loop {
        match **rest {
            [] => bail!("'[' is not closed"),
            [b']', ..] if !is_first => break,
            [b'[', b':', ..] => {
                let class = CLASSES
                    .iter()
                    .map(|name| format!("[:{name}:]"))
                    .find(|class| rest.starts_with(class.as_bytes()))
                    .context("unknown character class")?;
                *rest = &rest[class.len()..];
                out += &class;
            }
            [b'[', b'.' | b'=', ..] => bail!("collating elements are not built in"),
            [b'-', next, ..] if !is_first && next != b']' => bail!("a range has no start"),
            [low, b'-', high, ..] if high != b']' => {
                ensure!(
                    low <= high,
                    "the range {}-{} runs backwards",
                    low as char,
                    high as char
                );
                out += &format!("{}-{}", literal(&[low]), literal(&[high]));
                *rest = &rest[3..];
            }
            [byte, ..] => {
                out += &literal(&[byte]);
                *rest = &rest[1..];
            }
        }
        is_first = false;
    }
    *rest = &rest[1..];
    Ok(out + "]")
}
