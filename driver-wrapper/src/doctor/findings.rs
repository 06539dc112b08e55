//! The lines that `doctor` prints.

use std::fmt::Display;

use gpu_pgo_report::console::{self, Style};
use gpu_pgo_report::text;

/// Why counts are lost, and what to do about it.
pub struct Problem {
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Display, fix: impl Display) -> Self {
        Self {
            cause: cause.to_string(),
            fix: fix.to_string(),
        }
    }
}

/// Prints findings as they come, since a broken GPU can stall a later check.
#[derive(Default)]
pub struct Findings {
    pub problems: usize,
}

impl Findings {
    pub fn print(&self, line: String) {
        let _ = console::print(&(line + "\n"));
    }

    pub fn heading(&self, title: impl Display) {
        self.print(format!(
            "\n{}",
            Style::Bold.paint(&text::printable(&title.to_string()))
        ));
    }

    fn entry(&self, style: Style, label: &str, finding: impl Display) {
        let finding = finding.to_string();
        let lines: Vec<_> = finding.lines().map(text::printable).collect();
        self.print(format!(
            "  {} {}",
            style.paint(&format!("{label:8}")),
            lines.join("\n           ")
        ));
    }

    pub fn ok(&self, finding: impl Display) {
        self.entry(Style::Green, "ok", finding);
    }

    pub fn note(&self, finding: impl Display) {
        self.entry(Style::Yellow, "note", finding);
    }

    pub fn add(&mut self, problem: Problem) {
        self.problem(problem.cause, problem.fix);
    }

    pub fn problem(&mut self, cause: impl Display, fix: impl Display) {
        self.problems += 1;
        self.entry(Style::Red, "problem", format_args!("{cause}\nFix: {fix}"));
    }
}
