//! Colours, tables and progress bars, for a terminal.

use std::io::{ErrorKind, Write};
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
}

impl Style {
    /// The text in this style, if standard output wants colour.
    pub fn paint(self, text: &str) -> String {
        static IS_WANTED: LazyLock<bool> =
            LazyLock::new(|| AutoStream::choice(&std::io::stdout()) != ColorChoice::Never);
        let plain = anstyle::Style::new();
        let style = match self {
            _ if !*IS_WANTED => plain,
            Self::Plain => plain,
            Self::Bold => plain.bold(),
            Self::Dim => plain.dimmed(),
            Self::Red => AnsiColor::Red.on_default(),
            Self::Green => AnsiColor::Green.on_default(),
            Self::Yellow => AnsiColor::Yellow.on_default(),
        };
        format!("{style}{text}{style:#}")
    }
}

/// Columns as wide as their widest cell.
pub struct Table {
    alignments: Vec<char>,
    rows: Vec<Vec<(Style, String)>>,
}

impl Table {
    /// `alignments` has `<` for each column that is flush left, and `>` for each that is flush right.
    pub fn new(alignments: &str) -> Self {
        Self {
            alignments: alignments.chars().collect(),
            rows: Vec::new(),
        }
    }

    pub fn row<T: AsRef<str>>(&mut self, style: Style, cells: impl IntoIterator<Item = T>) {
        self.styled_row(cells.into_iter().map(|cell| (style, cell)));
    }

    pub(crate) fn styled_row<T: AsRef<str>>(
        &mut self,
        cells: impl IntoIterator<Item = (Style, T)>,
    ) {
        let cells = cells
            .into_iter()
            .map(|(style, cell)| (style, printable(cell.as_ref()).into_owned()));
        self.rows.push(cells.collect());
    }

    pub fn render(&self, indent: &str) -> String {
        let widths: Vec<usize> = (0..self.alignments.len())
            .map(|column| {
                let cells = self.rows.iter().filter_map(|row| row.get(column));
                cells.map(|(_, text)| text.width()).max().unwrap_or(0)
            })
            .collect();
        let mut output = String::new();
        for row in &self.rows {
            let mut line = indent.to_owned();
            for (((style, text), width), alignment) in row.iter().zip(&widths).zip(&self.alignments)
            {
                let (padding, text) = (" ".repeat(width - text.width()), style.paint(text));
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

/// A bar on stderr, which is shown only on a terminal.
pub(crate) fn progress(steps: usize, task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:40}] {pos}/{len}")
        .expect("the template is valid");
    ProgressBar::new(steps as u64)
        .with_style(style.progress_chars("=> "))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_wide_and_combining_characters() {
        let mut table = Table::new("<>");
        table.row(Style::Plain, ["行列.hip", "1"]);
        table.row(Style::Plain, ["cafe\u{301}.h", "22"]);
        table.row(Style::Plain, ["a.h", "333"]);
        assert_eq!(
            table.render(""),
            "行列.hip    1\ncafe\u{301}.h     22\na.h       333\n"
        );
    }
}
