//! The little that a report must read in C++ itself: where code is, and where lambdas and macros are.

use std::collections::{BTreeMap, BTreeSet};

use gpu_pgo_contract::coverage_mapping::Position;

use crate::model::Span;
use crate::model::source::Source;

pub struct Syntax {
    /// With spaces for comments, and quotes for all of a literal.
    code: Source,
    /// The last line of each preprocessor directive, by its first.
    directives: BTreeMap<u32, u32>,
    /// By where their bodies start.
    blocks: BTreeMap<Position, Block>,
}

/// Statements that the mapping may lack: a lambda's body, or a macro's arguments.
#[derive(Clone, Copy)]
pub struct Block {
    pub body: Span,
    pub is_lambda: bool,
    /// The innermost parenthesis that is open around it, or the one that calls it on the spot.
    pub parenthesis: Option<Position>,
}

/// A statement that leaves the block that it is in.
pub struct Jump {
    pub place: Position,
    /// It is a `break` or a `continue`.
    pub is_local: bool,
}

struct Token<'a> {
    text: &'a [u8],
    start: Position,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl Syntax {
    pub fn new(source: &Source) -> Self {
        let text = without_comments_and_literals(&source.lines.join(&b'\n'));
        let lines = text.split(|&byte| byte == b'\n').take(source.lines.len());
        let code = source.with_lines(lines.map(<[u8]>::to_vec).collect());
        let (mut directives, mut tokens, mut open) = (BTreeMap::new(), Vec::new(), None);
        for (line, text) in code.numbered() {
            open = open.or(text.trim_ascii_start().starts_with(b"#").then_some(line));
            if let Some(first) = open {
                directives.insert(first, line);
                open = open.filter(|_| text.trim_ascii_end().ends_with(b"\\"));
                continue;
            }
            tokens.extend(tokens_of(text, (line, code.first_column(line))));
        }
        let closers = closers(&tokens);
        let mut blocks = lambdas(&tokens, &closers);
        blocks.extend(macro_arguments(&tokens, &closers, &blocks));
        Self {
            code,
            directives,
            blocks,
        }
    }

    pub fn line_count(&self) -> u32 {
        self.code.lines.len() as u32
    }

    /// Whether the part of `span` on this line is more than braces and comments.
    pub fn has_code(&self, span: Span, line: u32) -> bool {
        self.has_other_than(b"{}\\", span, line)
    }

    /// Whether a span within one line has at most the end of a statement.
    pub fn is_blank(&self, span: Span) -> bool {
        !self.has_other_than(b";\\", span, span.start.0)
    }

    /// Whether only a backslash is left of the line.
    pub fn is_at_continuation(&self, start: Position) -> bool {
        let rest = Span {
            start,
            ..Span::of_line(start.0)
        };
        self.words(rest).map(|word| word.text).eq([b"\\"])
    }

    fn has_other_than(&self, signs: &[u8], span: Span, line: u32) -> bool {
        let is_code = |byte: &u8| !byte.is_ascii_whitespace() && !signs.contains(byte);
        (self.code.bytes_of(span, line))
            .is_some_and(|(index, bytes)| self.code.lines[index][bytes].iter().any(is_code))
    }

    /// The text of the macro's definition that this line is in, without white space.
    pub fn macro_around(&self, line: u32) -> Option<String> {
        let (&first, &last) = self
            .directives
            .range(..=line)
            .next_back()
            .filter(|(_, last)| line <= **last)?;
        let mut text = self.code.lines[first as usize - 1..last as usize].concat();
        text.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'\\');
        text.starts_with(b"#define")
            .then(|| String::from_utf8_lossy(&text).into_owned())
    }

    /// The words of a span, also in a macro's definition.
    fn words(&self, span: Span) -> impl Iterator<Item = Token<'_>> {
        let lines = span
            .lines()
            .map_while(move |line| Some((line, self.code.bytes_of(span, line)?)));
        lines.flat_map(|(line, (index, bytes))| {
            let column = self.code.first_column(line) + bytes.start as u32;
            tokens_of(&self.code.lines[index][bytes], (line, column))
        })
    }

    pub fn starts_with_if(&self, span: Span) -> bool {
        self.words(span)
            .next()
            .is_some_and(|word| word.text == b"if")
    }

    /// A `break` or `continue` is passed over once a loop or a `switch` has begun, which may hold it.
    pub fn jumps_out_of(&self, span: Span) -> impl Iterator<Item = Jump> {
        let mut may_be_held = false;
        let jumps = self.words(span).filter_map(move |word| {
            may_be_held |= matches!(word.text, b"for" | b"while" | b"do" | b"switch");
            let is_local = match word.text {
                b"return" | b"co_return" | b"goto" | b"throw" => false,
                b"break" | b"continue" if !may_be_held => true,
                _ => return None,
            };
            Some(Jump {
                place: word.start,
                is_local,
            })
        });
        jumps.filter(move |jump| {
            !self
                .blocks_in(span)
                .any(|block| block.body.holds(jump.place))
        })
    }

    pub fn blocks_in(&self, span: Span) -> impl Iterator<Item = Block> {
        let later = self.blocks.range(span.start..).map(|(_, block)| *block);
        later
            .take_while(move |block| block.body.start < span.end)
            .filter(move |block| block.body.end < span.end)
    }
}

/// Each word, and each other sign, of a line or a part of one.
fn tokens_of(text: &[u8], (line, mut column): Position) -> impl Iterator<Item = Token<'_>> {
    let pieces = text.chunk_by(|&left, &right| is_in_word(left) && is_in_word(right));
    pieces.filter_map(move |text| {
        let start = (line, column);
        column += text.len() as u32;
        (!text[0].is_ascii_whitespace()).then_some(Token { text, start })
    })
}

/// Every byte keeps its place.
fn without_comments_and_literals(text: &[u8]) -> Vec<u8> {
    let (mut code, mut at) = (text.to_vec(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let through = |end: &[u8], from: usize| {
            let found = memchr::memmem::find(&rest[from..], end);
            found.map_or(rest.len(), |place| from + place + end.len())
        };
        let (length, filler) = match rest {
            [b'/', b'/', ..] => (through(b"\n", 2), Some(b' ')),
            [b'/', b'*', ..] => (through(b"*/", 2), Some(b' ')),
            [b'"', after @ ..] if text[..at].ends_with(b"R") => {
                let delimiter = after.split(|&byte| byte == b'(').next().unwrap_or_default();
                (through(&[b")", delimiter, b"\""].concat(), 1), Some(b'"'))
            }
            [b'"' | b'\'', ..] => (quoted_length(rest), Some(b'"')),
            // A quote in a number only separates its digits.
            [b'0'..=b'9', ..] => (
                rest.iter()
                    .take_while(|&&byte| is_in_word(byte) || byte == b'\'')
                    .count(),
                None,
            ),
            _ => (
                rest.iter()
                    .take_while(|&&byte| is_in_word(byte))
                    .count()
                    .max(1),
                None,
            ),
        };
        for byte in code[at..at + length]
            .iter_mut()
            .filter(|byte| **byte != b'\n')
        {
            *byte = filler.unwrap_or(*byte);
        }
        at += length;
    }
    code
}

/// A quote that is never closed, as in the text of an `#error`, ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

/// For each opening bracket, where it closes.
fn closers(tokens: &[Token]) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            b"(" | b"[" | b"{" => open.push(index),
            b")" | b"]" | b"}" => open
                .pop()
                .into_iter()
                .for_each(|opener| closers[opener] = Some(index)),
            _ => {}
        }
    }
    closers
}

/// For each token, what `inside` makes of the innermost bracket around it. It is given that bracket's
/// index, and what it made of the next one out.
fn by_bracket<T: Copy>(
    tokens: &[Token],
    inside: impl Fn(usize, Option<T>) -> Option<T>,
) -> Vec<Option<T>> {
    let mut open: Vec<Option<T>> = Vec::new();
    Vec::from_iter(tokens.iter().enumerate().map(|(index, token)| {
        let around = open.last().copied().flatten();
        match token.text {
            b"(" | b"[" | b"{" => open.push(inside(index, around)),
            b")" | b"]" | b"}" => _ = open.pop(),
            _ => {}
        }
        around
    }))
}

/// No function's arguments hold a statement, other than in a lambda.
fn macro_arguments(
    tokens: &[Token],
    closers: &[Option<usize>],
    lambdas: &BTreeMap<Position, Block>,
) -> BTreeMap<Position, Block> {
    const KEYWORDS: [&[u8]; 5] = [b"for", b"if", b"constexpr", b"switch", b"return"];
    let is_name = |token: &Token| is_in_word(token.text[0]) && !KEYWORDS.contains(&token.text);
    let calls = by_bracket(tokens, |index, around| match &tokens[..=index] {
        [.., name, bracket] if bracket.text == b"(" && is_name(name) => Some(index),
        _ => around.filter(|_| !lambdas.contains_key(&tokens[index].start)),
    });
    let with_statement = tokens
        .iter()
        .zip(calls)
        .filter(|(token, _)| token.text == b";");
    let arguments = |first: usize| {
        // The two branches of an `#if` can open one call twice.
        let last = closers[first].filter(|&last| tokens[last].text == b")")?;
        let block = Block {
            body: Span {
                start: tokens[first + 1].start,
                end: tokens[last].start,
            },
            is_lambda: false,
            parenthesis: Some(tokens[first].start),
        };
        Some((block.body.start, block))
    };
    let firsts = BTreeSet::from_iter(with_statement.filter_map(|(_, call)| call));
    firsts.into_iter().filter_map(arguments).collect()
}

fn lambdas(tokens: &[Token], closers: &[Option<usize>]) -> BTreeMap<Position, Block> {
    let parentheses = by_bracket(tokens, |index, around| match tokens[index].text {
        b"(" => Some(tokens[index].start),
        _ => around,
    });
    let lambda_at = |start: usize| {
        let first = body_start(tokens, closers, start)?;
        let last = closers[first]?;
        // An initialiser has braces too, but no statement.
        tokens[first..last]
            .iter()
            .find(|token| token.text == b";")?;
        let call = tokens.get(last + 1).filter(|token| token.text == b"(");
        let (line, column) = tokens[last].start;
        let body = Span {
            start: tokens[first].start,
            end: (line, column + 1),
        };
        Some((
            body.start,
            Block {
                body,
                is_lambda: true,
                parenthesis: call.map(|token| token.start).or(parentheses[start]),
            },
        ))
    };
    let starts = (1..tokens.len())
        .filter(|&index| may_start_lambda(tokens[index - 1].text, tokens[index].text));
    starts.filter_map(lambda_at).collect()
}

/// A lambda starts where an operand does, with its captures or with a macro such as `KOKKOS_LAMBDA`.
fn may_start_lambda(previous: &[u8], token: &[u8]) -> bool {
    let follows_operand =
        previous != b"return" && (is_in_word(previous[0]) || b")[]\"".contains(&previous[0]));
    let is_macro = token[0].is_ascii_uppercase() && !token.iter().any(u8::is_ascii_lowercase);
    !follows_operand
        && (token == b"[" || token.ends_with(b"LAMBDA") || (is_macro && previous == b"="))
}

/// The brace that follows the captures, the parameters and whatever else describes the lambda.
fn body_start(tokens: &[Token], closers: &[Option<usize>], start: usize) -> Option<usize> {
    let (mut at, mut angles) = (start, 0usize);
    if tokens.get(start + 1)?.text == b"[" {
        // An attribute, which may stand before any block.
        return None;
    }
    loop {
        match tokens.get(at)?.text {
            b"{" => return Some(at),
            b"(" | b"[" => at = closers[at]?,
            b"<" => angles += 1,
            b">" => angles = angles.saturating_sub(1),
            b"," | b"=" if angles > 0 => {}
            b";" | b"," | b"=" | b")" | b"]" | b"}" => return None,
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Span = Span {
        start: (1, 1),
        end: (99, 1),
    };

    fn syntax(text: &str) -> Syntax {
        Syntax::new(&Source::new(text.as_bytes()))
    }

    /// Each lambda's body, and whether it is in or before a parenthesis.
    fn bodies(text: &str) -> Vec<(String, bool)> {
        let source = Source::new(text.as_bytes());
        let found = Vec::from_iter(syntax(text).blocks_in(ALL));
        Vec::from_iter(found.iter().map(|lambda| {
            (
                source.first_line_of(lambda.body),
                lambda.parenthesis.is_some(),
            )
        }))
    }

    #[test]
    fn lambdas_are_found_in_each_spelling() {
        for (text, is_called) in [
            ("auto f = [] { a; };", false),
            ("auto f = ON_GPU(int i) { a; };", false),
            (
                "\u{feff}return [&, b = c[0]] __device__(int i = 1) mutable -> P<int, int> { a; };",
                false,
            ),
            (
                "auto f = []<class T, int N = 1>(T) [[nodiscard]] { a; };",
                false,
            ),
            (
                "each(1'000, '\"', \"}\\\"\", KOKKOS_LAMBDA(int i) /* { */ { a; });",
                true,
            ),
            ("s = R\"x()\" [] { b; })x\"; int i = [] { a; }();", true),
        ] {
            assert_eq!(bodies(text), [("{ a; }".to_owned(), is_called)], "{text}");
        }
    }

    #[test]
    fn arguments_with_a_statement_are_a_macros() {
        let found = bodies("f(ON_HOST((for (;;) { g(a); })), [] { b; });");
        let expected = ["(for (;;) { g(a); })", "{ b; }"].map(|body| (body.to_owned(), true));
        assert_eq!(found, expected);
    }

    #[test]
    fn other_brackets_start_none() {
        for text in [
            "int operator[](int i) { a; }",
            "if (b) x; else [[likely]] { a; }",
            "; [[likely]] { a; }",
            "for (auto &[k, v] : map) { a; }",
            "p = new int *[2]{b, c}; delete[] p; { a; }",
            "// f = [] { a; }",
            "#define F \\\n = [] { a; }",
            "f = [] { a;",
            "S(int n) : m(1), N(n) { a; }",
            "for (a; b; c) if constexpr (d; e) { f(g(h)); }",
            "{ f(a,\n#else\nf(b,\n#endif\nc); d; }",
        ] {
            assert_eq!(bodies(text), [], "{text}");
        }
    }

    #[test]
    fn braces_and_comments_are_no_code() {
        let syntax = syntax("{ // a\n/* b\nc */ } \\\n\"\"\n # define A(x) \\\n  x\ny\n#if 1");
        assert_eq!(
            [1, 2, 3, 4].map(|line| syntax.has_code(ALL, line)),
            [false, false, false, true]
        );
        let is_in_macro = [4, 5, 6, 7, 8].map(|line| syntax.macro_around(line).is_some());
        assert_eq!(is_in_macro, [false, true, true, false, false]);
    }
}
