//! The report as an lcov tracefile, which genhtml 1 and 2 both read to the same totals.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use super::arms::{self, Arm};
use super::names;
use crate::model::coverage::{FileCoverage, FunctionCoverage};
use crate::model::{Metric, Ratio, Report};
use crate::text::printable;

/// genhtml 2 compares a function's count with its lines, unless its name holds `{lambda(`.
const UNCHECKED: &str = " [nested like a {lambda()}]";

pub fn write(report: &Report, out: &mut String) -> fmt::Result {
    for (path, file) in &report.total.files {
        let arms = arms::by_line(file);
        let mut lines = file.lines.clone();
        // genhtml 2 refuses a line that ran and has only missed arms, so it is given as missed.
        let only_missed = arms
            .iter()
            .filter(|(_, arms)| !arms.iter().any(Arm::is_taken));
        lines.extend(only_missed.map(|(&line, _)| (line, 0)));

        writeln!(out, "SF:{}", printable(path))?;
        write_functions(file, &lines, out)?;
        write_branches(&arms, out)?;
        for (line, count) in &lines {
            writeln!(out, "DA:{line},{count}")?;
        }
        write_totals("L", Ratio::of(lines.values().map(|&count| count > 0)), out)?;
        writeln!(out, "end_of_record")?;
    }
    Ok(())
}

fn write_totals(tag: &str, ratio: Ratio, out: &mut String) -> fmt::Result {
    writeln!(out, "{tag}F:{}\n{tag}H:{}", ratio.total, ratio.covered)
}

/// A record has no end line, since lcov 1 would take that for the function's name.
fn write_functions(
    file: &FileCoverage,
    lines: &BTreeMap<u32, u64>,
    out: &mut String,
) -> fmt::Result {
    // genhtml 2 needs a count on a function's first line.
    let counted_line = |line| {
        let next = lines.range(line..).next().or(lines.last_key_value());
        next.map_or(line, |(&next, _)| next)
    };
    let functions = Vec::from_iter(
        file.functions
            .iter()
            .map(|(id, function)| (counted_line(id.span.start.0), function)),
    );
    let unchecked = starts_at_odds(&functions, lines);
    // lcov 1 ends a name at a comma, which the file name in a static function's symbol may hold.
    let symbols = file
        .functions
        .values()
        .map(|function| function.symbol.replace(',', "_"));
    // `c++filt` reads `.2` as a clone's number.
    let mut names = names::unique(symbols, |symbol, number| format!("{symbol}.{number}"));
    for (&(line, _), name) in functions.iter().zip(&mut names) {
        if unchecked.contains(&line) {
            *name += UNCHECKED;
        }
        writeln!(out, "FN:{line},{name}")?;
    }
    for (function, name) in file.functions.values().zip(&names) {
        writeln!(out, "FNDA:{},{name}", function.count)?;
    }
    write_totals("FN", file.ratio(Metric::Functions), out)
}

/// The first lines of the functions that genhtml 2 would find at odds with their lines.
///
/// It takes those that start on one line as one, and gives it all lines up to the next that it checks.
/// One of those must have run just if the function did. That fails for a lambda or a
/// local class in a function that ran, and for a function that is followed by a macro.
fn starts_at_odds(
    functions: &[(u32, &FunctionCoverage)],
    lines: &BTreeMap<u32, u64>,
) -> BTreeSet<u32> {
    let mut at_odds = BTreeSet::new();
    // With `--demangle-cpp` it knows real lambdas too, and then those end no function.
    let (mut end, mut end_if_demangled) = (u32::MAX, u32::MAX);
    for group in functions.chunk_by(|left, right| left.0 == right.0).rev() {
        let start = group[0].0;
        let ran = group.iter().any(|(_, function)| function.count > 0);
        let agrees = |end| lines.range(start..end).any(|(_, &count)| count > 0) == ran;
        if agrees(end) && agrees(end_if_demangled) {
            end = start;
            if !group
                .iter()
                .all(|(_, function)| names::has_lambda(&function.name))
            {
                end_if_demangled = start;
            }
        } else {
            at_odds.insert(start);
        }
    }
    at_odds
}

fn write_branches(arms: &BTreeMap<u32, Vec<Arm>>, out: &mut String) -> fmt::Result {
    for (line, arms) in arms {
        for (block, branch) in arms
            .chunk_by(|left, right| left.branch == right.branch)
            .enumerate()
        {
            for (index, arm) in branch.iter().enumerate() {
                let count = arm.count.map_or("-".to_owned(), |count| count.to_string());
                writeln!(out, "BRDA:{line},{block},{index},{count}")?;
            }
        }
    }
    write_totals(
        "BR",
        Ratio::of(arms.values().flatten().map(Arm::is_taken)),
        out,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Span;
    use crate::model::coverage::FunctionId;

    #[test]
    fn a_function_starts_on_a_line_that_has_a_count() {
        let function = |line, symbol: &str, count| {
            let span = Span {
                start: (line, 1),
                end: (line + 2, 1),
            };
            let function = FunctionCoverage {
                symbol: symbol.to_owned(),
                count,
                ..Default::default()
            };
            (FunctionId { span, ordinal: 0 }, function)
        };
        let file = FileCoverage {
            functions: [function(1, "f", 5), function(9, "g", 0)].into(),
            ..Default::default()
        };
        let mut text = String::new();
        write_functions(&file, &[(2, 5), (7, 0)].into(), &mut text).unwrap();
        assert!(text.starts_with("FN:2,f\nFN:7,g\n"), "{text}");
    }
}
