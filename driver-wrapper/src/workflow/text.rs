//! Numbers, tables and users' text, for a terminal.

use std::borrow::Cow;
use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    let mut digits = number.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// `1 file`, `2 files`
pub fn counted(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number as u64),
        if number == 1 { "" } else { "s" }
    )
}

/// The first few names, and how many more there are.
pub fn a_few<T: ToString>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names
        .by_ref()
        .take(3)
        .map(|name| name.to_string())
        .collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The text without characters that would steer a terminal, or that XML forbids.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unprintable =
        |c: char| (c.is_control() && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    if text.contains(is_unprintable) {
        text.replace(is_unprintable, "\u{fffd}").into()
    } else {
        text.into()
    }
}

pub fn shortened(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.to_owned();
    }
    text.chars().take(width - 1).chain(['…']).collect()
}

pub fn tail_of(text: &str, width: usize) -> String {
    match text.chars().count().saturating_sub(width) {
        0 => text.to_owned(),
        surplus => ['…']
            .into_iter()
            .chain(text.chars().skip(surplus + 1))
            .collect(),
    }
}

#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Style {
    /// The text in this style, if standard output is a terminal that wants colour.
    pub fn paint(self, text: &str) -> String {
        static COLOURED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            std::io::stdout().is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        });
        match self {
            Self::Plain => text.to_owned(),
            _ if *COLOURED => format!("\x1b[{}m{text}\x1b[0m", self as u8),
            _ => text.to_owned(),
        }
    }
}

/// Columns as wide as their widest cell.
pub struct Table {
    /// `<` or `>` for each column.
    alignments: Vec<char>,
    rows: Vec<Vec<(Style, String)>>,
}

impl Table {
    pub fn new(alignments: &str) -> Self {
        Self {
            alignments: alignments.chars().collect(),
            rows: Vec::new(),
        }
    }

    pub fn row<T: AsRef<str>>(&mut self, style: Style, cells: impl IntoIterator<Item = T>) {
        self.styled_row(cells.into_iter().map(|cell| (style, cell)));
    }

    pub fn styled_row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = (Style, T)>) {
        let cells = cells
            .into_iter()
            .map(|(style, cell)| (style, printable(cell.as_ref()).into_owned()));
        self.rows.push(cells.collect());
    }

    pub fn render(&self, indent: &str) -> String {
        let widths: Vec<usize> = (0..self.alignments.len())
            .map(|column| {
                let cells = self.rows.iter().filter_map(|row| row.get(column));
                cells
                    .map(|(_, text)| text.chars().count())
                    .max()
                    .unwrap_or(0)
            })
            .collect();
        let mut output = String::new();
        for row in &self.rows {
            let mut line = indent.to_owned();
            for (((style, text), width), alignment) in row.iter().zip(&widths).zip(&self.alignments)
            {
                let (padding, text) = (" ".repeat(width - text.chars().count()), style.paint(text));
                line += &match alignment {
                    '<' => format!("{text}{padding}  "),
                    _ => format!("{padding}{text}  "),
                };
            }
            output += line.trim_end();
            output.push('\n');
        }
        output
    }
}

/// Writes to standard output. A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(grouped),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
    }
}
