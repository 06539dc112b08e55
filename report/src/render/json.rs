//! The report as JSON. docs/workflow.md describes the fields.

use std::fmt::{self, Write};

use serde_json::{Map, Value, json};

use crate::model::coverage::FileCoverage;
use crate::model::{Metric, Ratio, Report};

pub fn write(report: &Report, out: &mut String) -> fmt::Result {
    let sides: Map<_, _> = report
        .sides
        .iter()
        .map(|(side, coverage)| (side.to_string(), totals(|metric| coverage.ratio(metric))))
        .collect();
    let document = json!({
        "version": 1,
        "totals": totals(|metric| report.total.ratio(metric)),
        "sides": sides,
        "files": list(&report.total.files, |(path, contents)| file(report, path, contents)),
        "hottest_lines": list(&report.hottest_lines, |hot| json!({
            "path": hot.place.path,
            "line": hot.place.line,
            "function": hot.place.function,
            "count": hot.count,
        })),
        "divergent_branches": list(&report.divergent_branches, |branch| json!({
            "path": branch.place.path,
            "line": branch.place.line,
            "column": branch.column,
            "function": branch.place.function,
            "arm": branch.arm,
            "lanes": branch.lanes.all,
            "lanes_in_partial_waves": branch.lanes.in_partial_waves,
        })),
        "notes": report.notes,
    });
    writeln!(out, "{document}")
}

fn list<T>(items: impl IntoIterator<Item = T>, item: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(item).collect()
}

fn totals(ratio: impl Fn(Metric) -> Ratio) -> Value {
    let entry = |metric: Metric| {
        let ratio = ratio(metric);
        (
            metric.key(),
            json!({ "covered": ratio.covered, "total": ratio.total, "percent": ratio.percent() }),
        )
    };
    Metric::ALL.into_iter().map(entry).collect()
}

fn file(report: &Report, path: &str, file: &FileCoverage) -> Value {
    let by_side = |count: &dyn Fn(&FileCoverage) -> Option<u64>| -> Value {
        let sides = report.sides.iter();
        sides
            .filter_map(|(side, coverage)| Some((side.name(), count(coverage.files.get(path)?)?)))
            .collect()
    };
    json!({
        "path": path,
        "totals": totals(|metric| file.ratio(metric)),
        "lines": list(&file.lines, |(line, count)| json!({
            "line": line,
            "count": count,
            "sides": by_side(&|file| file.lines.get(line).copied()),
        })),
        "functions": list(&file.functions, |(id, function)| json!({
            "name": function.name,
            "symbol": function.symbol,
            "line": id.span.start.0,
            "end_line": id.span.end.0,
            "count": function.count,
            "sides": by_side(&|file| Some(file.functions.get(id)?.count)),
        })),
        "branches": list(&file.branches, |(site, branch)| json!({
            "line": site.span.start.0,
            "column": site.span.start.1,
            "true": branch.arms[0],
            "false": branch.arms[1],
        })),
        "mcdc": list(&file.decisions, |(site, conditions)| json!({
            "line": site.span.start.0,
            "column": site.span.start.1,
            "conditions": conditions,
        })),
    })
}
