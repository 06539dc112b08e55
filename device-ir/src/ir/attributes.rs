//! The attributes of functions and calls, which IR keeps in numbered groups.

use super::tokens::{Kind, Parsed, Tokens, bare};
use std::fmt;
use std::ops::Range;

/// Each as written: `convergent`, `memory(none)` or `"target-cpu"="gfx942"`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Attributes(Vec<String>);

fn key(attribute: &str) -> &str {
    Tokens::new(attribute)
        .next()
        .map_or("", |key| bare(key.text))
}

impl Attributes {
    /// Reads `attributes #N = { … }`.
    pub(super) fn parse_group(text: &str) -> Parsed<(u32, Self)> {
        let mut tokens = Tokens::new(text);
        tokens.expect("attributes")?;
        let number = tokens
            .of_kind(Kind::AttributeGroup)
            .and_then(|group| group.number());
        tokens.expect("=")?;
        tokens.expect("{")?;
        let mut attributes = Vec::new();
        while !tokens.eat("}") {
            let start = tokens.item()?.start;
            if tokens.eat("=") || tokens.peek().is_some_and(|next| next.text == "(") {
                tokens.item()?;
            }
            attributes.push(tokens.since(start).to_owned());
        }
        Ok((number.ok_or("a number")?, Self(attributes)))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|attribute| key(attribute) == name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        let attribute = self.0.iter().find(|attribute| key(attribute) == name)?;
        Some(
            Tokens::new(attribute)
                .nth(2)
                .map_or("", |value| bare(value.text)),
        )
    }

    /// Adds one that has no value, and that LLVM spells without quotes.
    pub(crate) fn add(&mut self, name: &str) {
        if !self.has(name) {
            self.0.push(name.into());
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.0.push(format!("\"{name}\"=\"{value}\""));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.retain(|attribute| key(attribute) != name);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Attributes {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.join(" "))
    }
}

/// The place in a line that names its group of attributes, or would if it had one.
#[derive(Clone, Debug)]
pub(crate) struct GroupSlot {
    pub(super) number: Option<u32>,
    /// With the space ahead of it.
    span: Range<usize>,
}

impl GroupSlot {
    pub(super) fn parse(tokens: &mut Tokens) -> Self {
        let start = tokens.end();
        let group = tokens.of_kind(Kind::AttributeGroup);
        Self {
            number: group.and_then(|group| group.number()),
            span: start..tokens.end(),
        }
    }

    pub(super) fn set(&mut self, text: &mut String, number: Option<u32>) {
        let new = number.map_or(String::new(), |number| format!(" #{number}"));
        text.replace_range(self.span.clone(), &new);
        (self.number, self.span.end) = (number, self.span.start + new.len());
    }
}
