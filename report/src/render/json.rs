//! The report as JSON. docs/report.md describes the fields.

use std::fmt::{self, Write};

use serde_json::{Map, Value, json};

use crate::changes::baseline::{Change, Comparison, JSON_VERSION};
use crate::changes::{Diff, Review, diff};
use crate::model::coverage::{Coverage, FileCoverage};
use crate::model::{Metric, Ratio, Report};

pub fn write(review: &Review, out: &mut String) -> fmt::Result {
    let report = review.report;
    let totals_of = |coverage: &Coverage| {
        totals(
            |metric| coverage.ratio(metric),
            coverage.functions_without_branch_data(),
        )
    };
    let sides: Map<_, _> = (report.sides.iter())
        .map(|(side, coverage)| (side.to_string(), totals_of(coverage)))
        .collect();
    let document = json!({
        "version": JSON_VERSION,
        "root": review.root.prefix,
        "totals": totals_of(&report.total),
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
        "never_ran": list(report.total.unrun_instances(), |placed| json!({
            "path": placed.path,
            "line": placed.id.span.start.0,
            "name": placed.instance.name,
            "symbol": placed.symbol,
            "is_kernel": placed.instance.is_kernel,
        })),
        "kernels_left_out": {
            "in_system_headers": ratio(report.kernels_left_out.in_system_headers),
            "unmapped": report.kernels_left_out.unmapped,
        },
        "changed_sources": report.changed_sources,
        "unmeasured_binaries": list(&report.unmeasured_binaries, |path| path.to_string_lossy().into()),
        "diff": review.diff.as_ref().map(changed_lines),
        "baseline": review.baseline.as_ref().map(comparison),
        "notes": report.notes,
    });
    writeln!(out, "{document}")
}

fn list<T>(items: impl IntoIterator<Item = T>, item: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(item).collect()
}

fn ratio(ratio: Ratio) -> Value {
    json!({ "covered": ratio.covered, "total": ratio.total, "percent": ratio.percent() })
}

fn totals(ratio_of: impl Fn(Metric) -> Ratio, functions_without_branch_data: usize) -> Value {
    let mut totals =
        Value::from_iter(Metric::ALL.map(|metric| (metric.key(), ratio(ratio_of(metric)))));
    totals[Metric::Branches.key()]["functions_without_data"] = functions_without_branch_data.into();
    totals
}

fn changed_lines(diff: &Diff) -> Value {
    json!({
        "revision": diff.revision,
        "base": diff.base,
        "lines": ratio(diff.ratio()),
        "files": list(&diff.files, |(path, lines)| json!({
            "path": path,
            "lines": ratio(diff::ratio_of(lines)),
            "uncovered": list(lines.iter().filter(|(_, count)| **count == 0), |(&line, _)| line.into()),
        })),
        "unmapped": list(&diff.unmapped, |code| json!({
            "path": code.path,
            "line": code.lines.as_ref().map(|lines| lines.start),
            "end_line": code.lines.as_ref().map(|lines| lines.end - 1),
            "fails_gate": code.fails_gate,
        })),
    })
}

fn comparison(comparison: &Comparison) -> Value {
    let change = |change: &Change| json!({ "before": change.before.map(ratio), "now": change.now.map(ratio), "points": change.points() });
    let totals = comparison
        .totals
        .iter()
        .map(|(metric, moved)| (metric.key(), change(moved)));
    json!({
        "totals": Value::from_iter(totals),
        "files": list(&comparison.files, |(name, moved)| json!({ "name": name, "lines": change(moved) })),
        "notes": comparison.notes,
    })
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
        "totals": totals(|metric| file.ratio(metric), file.functions_without_branch_data()),
        "excluded_lines": file.excluded_lines,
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
            "has_branch_data": !function.is_placeholder,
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
