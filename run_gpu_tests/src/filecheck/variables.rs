//! Variables, their names, and the numbers that they may hold.

use crate::text::{eat, eat_while, show};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;

#[derive(Clone, Default)]
pub struct Variables {
    pub strings: HashMap<String, Vec<u8>>,
    pub numbers: HashMap<String, Number>,
}

impl Variables {
    pub fn forget_local(&mut self) {
        self.strings.retain(|name, _| name.starts_with('$'));
        self.numbers.retain(|name, _| name.starts_with('$'));
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

impl Format {
    pub fn wildcard(self) -> &'static str {
        match self {
            Self::Unsigned => "[0-9]+",
            Self::Signed => "-?[0-9]+",
            Self::LowerHex => "[0-9a-f]+",
            Self::UpperHex => "[0-9A-F]+",
        }
    }

    pub fn read(self, digits: &[u8]) -> Result<Number> {
        let radix = if matches!(self, Self::LowerHex | Self::UpperHex) {
            16
        } else {
            10
        };
        let value =
            i128::from_str_radix(&show(digits), radix).context("the number is too large")?;
        Ok(Number {
            value,
            format: self,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Number {
    pub value: i128,
    pub format: Format,
}

impl Number {
    pub fn text(self) -> Result<String> {
        let Self { value, format } = self;
        ensure!(
            value >= 0 || format == Format::Signed,
            "{value} is negative; use the format %d"
        );
        Ok(match format {
            Format::Unsigned | Format::Signed => value.to_string(),
            Format::LowerHex => format!("{value:x}"),
            Format::UpperHex => format!("{value:X}"),
        })
    }
}

/// Takes a name from the front of `text`. One that starts with `$` outlives labels.
pub fn variable_name(text: &mut &[u8]) -> Option<String> {
    let mut rest = *text;
    let sigil = if eat(&mut rest, "$") { "$" } else { "" };
    let name = eat_while(&mut rest, |byte| {
        byte.is_ascii_alphanumeric() || byte == b'_'
    });
    if name.first()?.is_ascii_digit() {
        return None;
    }
    *text = rest;
    Some(format!("{sigil}{}", show(name)))
}
