//! The results as JUnit XML.

use super::discover::Test;
use super::execute::{Outcome, Verdict};
use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use std::fs;
use std::path::Path;

const NAME: &str = "run_gpu_tests";

pub fn write(results: &[(&Test, Outcome)], path: &Path) -> Result<()> {
    let time = results.iter().map(|(_, outcome)| outcome.duration).sum();
    let mut suite = TestSuite::new(NAME);
    suite.set_time(time);
    suite.add_test_cases(results.iter().map(|(test, outcome)| case(test, outcome)));
    let mut report = Report::new(NAME);
    report.set_time(time).add_test_suite(suite);
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, report.to_string()?)?)
}

fn case(test: &Test, outcome: &Outcome) -> TestCase {
    let mut status = match outcome.verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Unsupported | Verdict::NotRun => TestCaseStatus::skipped(),
    };
    status.set_message(printable(&outcome.reason));
    if outcome.verdict == Verdict::Fail {
        status.set_description(printable(&outcome.transcript));
    }
    let folder = test.path.parent().unwrap_or(&test.path).to_string_lossy();
    let name = test.path.file_name().unwrap_or_default().to_string_lossy();
    let mut case = TestCase::new(printable(&name), status);
    case.set_classname(printable(&folder));
    case.set_time(outcome.duration);
    case
}

/// quick-junit 0.8 drops tabs, and the text after a stray escape character. It also writes U+FFFE
/// and U+FFFF, which XML forbids.
fn printable(text: &str) -> String {
    let replace = |letter: char| match letter {
        '\t' => ' ',
        '\n' | '\r' => '\n',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(replace).collect()
}
