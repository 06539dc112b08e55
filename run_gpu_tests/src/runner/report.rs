//! What the user reads.

use super::discover::Test;
use super::execute::{Outcome, Verdict};
use super::options::Options;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;

/// A closed pipe loses the text, but not the exit status or the JUnit file.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
}

/// Drawn only if standard error is a terminal.
pub fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
    ProgressBar::new(tests as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn result(test: &Test, outcome: &Outcome, options: &Options) -> String {
    let label = match outcome.verdict {
        Verdict::Pass => "PASS:",
        Verdict::Fail => "FAIL:",
        Verdict::Unsupported => "UNSUPPORTED:",
        Verdict::NotRun => "# would run:",
    };
    let mut text = format!("{label} {}\n", test.path.display());
    text.extend(outcome.reason.lines().map(|line| format!("  # {line}\n")));
    if outcome.verdict != Verdict::Pass || options.verbose {
        text.extend(outcome.transcript.lines().map(|line| format!("  {line}\n")));
    }
    text
}

pub fn count(results: &[(&Test, Outcome)], verdict: Verdict) -> usize {
    results
        .iter()
        .filter(|(_, outcome)| outcome.verdict == verdict)
        .count()
}

pub fn summary(results: &[(&Test, Outcome)]) -> String {
    format!(
        "# summary: {} passed, {} failed, {} unsupported (of {})",
        count(results, Verdict::Pass),
        count(results, Verdict::Fail),
        count(results, Verdict::Unsupported),
        results.len()
    )
}
