//! Colours, tables and progress bars, for a terminal.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::text::printable;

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

/// A bar on stderr, which is shown only on a terminal.
pub(crate) fn progress(steps: usize, task: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} [{bar:40}] {pos}/{len}")
        .expect("the template is valid");
    ProgressBar::new(steps as u64)
        .with_style(style.progress_chars("=> "))
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}
