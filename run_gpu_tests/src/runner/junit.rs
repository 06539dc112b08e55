//! The results as JUnit XML.

use super::discover::Test;
use super::execute::{Outcome, Verdict};
use super::report::count;

pub fn document(results: &[(&Test, Outcome)]) -> String {
    let seconds: f64 = results
        .iter()
        .map(|(_, outcome)| outcome.duration.as_secs_f64())
        .sum();
    let totals = format!(
        r#"name="run_gpu_tests" tests="{}" failures="{}" errors="0" skipped="{}" time="{seconds:.3}""#,
        results.len(),
        count(results, Verdict::Fail),
        count(results, Verdict::Unsupported) + count(results, Verdict::NotRun),
    );
    let cases: String = results
        .iter()
        .map(|(test, outcome)| case(test, outcome))
        .collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

fn case(test: &Test, outcome: &Outcome) -> String {
    let folder = escape(&test.path.parent().unwrap_or(&test.path).to_string_lossy());
    let name = escape(&test.path.file_name().unwrap_or_default().to_string_lossy());
    let (reason, seconds) = (escape(&outcome.reason), outcome.duration.as_secs_f64());
    let body = match outcome.verdict {
        Verdict::Pass => String::new(),
        Verdict::Fail => format!(
            r#"<failure message="{reason}">{}</failure>"#,
            escape(&outcome.transcript)
        ),
        Verdict::Unsupported | Verdict::NotRun => format!(r#"<skipped message="{reason}"/>"#),
    };
    format!(
        "    <testcase classname=\"{folder}\" name=\"{name}\" time=\"{seconds:.3}\">{body}</testcase>\n"
    )
}

fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '&' => out += "&amp;",
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '"' => out += "&quot;",
            '\t' | '\n' | '\r' => out.push(letter),
            // XML has no way to write these.
            ..' ' | '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(letter),
        }
    }
    out
}
