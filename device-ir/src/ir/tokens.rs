//! Splits IR into tokens.

use std::ops::Range;

/// The error is what was expected in a line. Whoever knows the line makes an [`Error`](crate::Error) of it.
pub(super) type Parsed<T> = Result<T, &'static str>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Kind {
    /// `%name`: a value, a block or a type.
    Local,
    /// `@name`
    Global,
    /// `!name`
    Metadata,
    /// `#0`
    AttributeGroup,
    Quoted,
    /// A keyword or a number.
    Word,
    Open,
    Close,
    /// Any other character, such as a comma.
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn span(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Of `!3` or `#3`.
    pub(super) fn number(self) -> Option<u32> {
        self.text.get(1..)?.parse().ok()
    }
}

/// A name without its sigil and its quotes. Escapes stay as they are.
pub(super) fn bare(name: &str) -> &str {
    name.trim_start_matches('@').trim_matches('"')
}

/// The tokens of some text that are still to be read. Comments are passed over.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    /// The end of the last token.
    at: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let mut start = self.at;
        loop {
            match bytes.get(start)? {
                b';' => start += text[start..].find('\n')?,
                byte if byte.is_ascii_whitespace() => start += 1,
                _ => break,
            }
        }
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-+$._\\".contains(byte);
        let word_end = |from: usize| from + bytes[from..].iter().take_while(|b| in_word(b)).count();
        // A quote inside quotes is spelt `\22`.
        let quote_end = |from: usize| {
            text[from..]
                .find('"')
                .map_or(text.len(), |at| from + at + 1)
        };
        let name_end = || match bytes.get(start + 1) {
            Some(b'"') => quote_end(start + 2),
            _ => word_end(start + 1),
        };
        let (kind, end) = match bytes[start] {
            b'%' => (Kind::Local, name_end()),
            b'@' => (Kind::Global, name_end()),
            b'!' => (Kind::Metadata, name_end()),
            b'#' => (Kind::AttributeGroup, name_end()),
            b'"' => (Kind::Quoted, quote_end(start + 1)),
            b'(' | b'[' | b'{' | b'<' => (Kind::Open, start + 1),
            b')' | b']' | b'}' | b'>' => (Kind::Close, start + 1),
            byte if in_word(&byte) => (Kind::Word, word_end(start)),
            _ => (Kind::Sign, text.ceil_char_boundary(start + 1)),
        };
        self.at = end;
        let text = &text[start..end];
        Some(Token { kind, text, start })
    }
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Where the last token ended.
    pub(super) fn end(&self) -> usize {
        self.at
    }

    /// Where the next token starts.
    pub(super) fn start(&self) -> usize {
        self.peek().map_or(self.at, |token| token.start)
    }

    /// What has been read from `start` on.
    pub(super) fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at.max(start)]
    }

    pub(super) fn peek(&self) -> Option<Token<'a>> {
        self.clone().next()
    }

    pub(super) fn next_if(&mut self, wanted: impl FnOnce(Token) -> bool) -> Option<Token<'a>> {
        let token = self.peek().filter(|&token| wanted(token))?;
        self.at = token.span().end;
        Some(token)
    }

    /// Takes the next token if it is `text`.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.next_if(|token| token.text == text).is_some()
    }

    pub(super) fn expect(&mut self, text: &'static str) -> Parsed<()> {
        self.eat(text).then_some(()).ok_or(text)
    }

    pub(super) fn of_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        self.next_if(|token| token.kind == kind)
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let number = self.next().and_then(|token| token.text.parse().ok());
        number.ok_or("a number")
    }

    /// The next token. If it opens a bracket, everything up to the closing one is passed too.
    pub(super) fn item(&mut self) -> Parsed<Token<'a>> {
        let first = self.next().ok_or("more")?;
        let mut depth = usize::from(first.kind == Kind::Open);
        while depth > 0 {
            match self.next().ok_or("a closing bracket")?.kind {
                Kind::Open => depth += 1,
                Kind::Close => depth -= 1,
                _ => {}
            }
        }
        Ok(first)
    }

    /// The first token outside brackets that is `wanted`.
    pub(super) fn find_item(&mut self, wanted: impl Fn(Token) -> bool) -> Option<Token<'a>> {
        std::iter::from_fn(|| self.item().ok()).find(|&token| wanted(token))
    }

    /// `addrspace(N)`, or else 0.
    pub(super) fn address_space(&mut self) -> Parsed<u32> {
        if !self.eat("addrspace") {
            return Ok(0);
        }
        self.expect("(")?;
        let space = self.number()?;
        self.expect(")").map(|()| space)
    }
}

/// `text` with each token that `change` answers for replaced.
pub(super) fn replace(text: &str, mut change: impl FnMut(Token) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for token in Tokens::new(text) {
        if let Some(new) = change(token) {
            result.extend([&text[copied..token.start], &new]);
            copied = token.span().end;
        }
    }
    result + &text[copied..]
}

/// `text` with `span` replaced.
pub(super) fn splice(text: &str, span: &Range<usize>, new: &str) -> String {
    [&text[..span.start], new, &text[span.end..]].concat()
}

/// `text` with a prefix before the name of each global that `prefix_for` has one for, and of its comdat.
pub(crate) fn prefix_globals(text: &str, prefix_for: impl Fn(&str) -> Option<String>) -> String {
    let mut follows_comdat_sign = false;
    replace(text, |token| {
        let is_quoted_comdat = std::mem::replace(&mut follows_comdat_sign, token.text == "$");
        let name = token.text.trim_start_matches(['@', '$', '"']);
        let sigil = &token.text[..token.text.len() - name.len()];
        let is_name = is_quoted_comdat || sigil.starts_with(['@', '$']);
        let prefix = is_name.then(|| prefix_for(bare(name)))??;
        Some([sigil, &prefix, name].concat())
    })
}
