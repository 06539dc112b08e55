//! The report as Cobertura XML: a package for each directory, a class for each file.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::ops::Add;
use std::time::UNIX_EPOCH;

use super::markup::Escaped;
use crate::model::coverage::{FileCoverage, on_line};
use crate::model::paths::common_directory;
use crate::model::{Metric, Ratio, Report};

pub fn write(report: &Report, out: &mut String) -> fmt::Result {
    let root = source_root(report);
    let (lines, branches) = (
        report.total.ratio(Metric::Lines),
        report.total.ratio(Metric::Branches),
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<coverage {} lines-covered="{}" lines-valid="{}" branches-covered="{}" branches-valid="{}" version="gpu-pgo {}" timestamp="{}">"#,
        rates(lines, branches),
        lines.covered,
        lines.total,
        branches.covered,
        branches.total,
        env!("CARGO_PKG_VERSION"),
        UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
    )?;
    writeln!(
        out,
        "  <sources>\n    <source>{}</source>\n  </sources>\n  <packages>",
        Escaped(&root)
    )?;

    let mut packages: BTreeMap<&str, Vec<(&str, &FileCoverage)>> = BTreeMap::new();
    for (path, file) in &report.total.files {
        let path = path.strip_prefix(&root).unwrap_or(path);
        let directory = path
            .rsplit_once('/')
            .map_or(".", |(directory, _)| directory);
        packages.entry(directory).or_default().push((path, file));
    }
    for (directory, files) in packages {
        let ratio = |metric| {
            files
                .iter()
                .map(|(_, file)| file.ratio(metric))
                .fold(Ratio::default(), Add::add)
        };
        let rates = rates(ratio(Metric::Lines), ratio(Metric::Branches));
        writeln!(
            out,
            "    <package name=\"{}\" {rates}>\n      <classes>",
            Escaped(directory)
        )?;
        files
            .iter()
            .try_for_each(|(path, file)| write_class(path, file, out))?;
        writeln!(out, "      </classes>\n    </package>")?;
    }
    writeln!(out, "  </packages>\n</coverage>")
}

/// CI services match file names against the checkout, which is where they run the report.
fn source_root(report: &Report) -> String {
    let paths = report.total.paths();
    let here = std::env::current_dir()
        .ok()
        .and_then(|path| Some(path.join("").to_str()?.to_owned()));
    here.filter(|here| paths.iter().any(|path| path.starts_with(here)))
        .unwrap_or_else(|| common_directory(&paths).to_owned())
}

fn rates(lines: Ratio, branches: Ratio) -> String {
    let rate = |ratio: Ratio| ratio.percent().unwrap_or(100.0) / 100.0;
    format!(
        r#"line-rate="{:.4}" branch-rate="{:.4}" complexity="0""#,
        rate(lines),
        rate(branches)
    )
}

fn branches_on(file: &FileCoverage, line: u32) -> Ratio {
    Ratio::of(on_line(&file.branches, line).flat_map(|(_, branch)| branch.verdicts()))
}

fn write_class(path: &str, file: &FileCoverage, out: &mut String) -> fmt::Result {
    let class_rates = rates(file.ratio(Metric::Lines), file.ratio(Metric::Branches));
    writeln!(
        out,
        "        <class name=\"{0}\" filename=\"{0}\" {class_rates}>\n          <methods>",
        Escaped(path)
    )?;
    for (span, function) in &file.functions {
        let lines = || file.lines.range(span.lines());
        let branches = lines()
            .map(|(&line, _)| branches_on(file, line))
            .fold(Ratio::default(), Add::add);
        writeln!(
            out,
            r#"            <method name="{}" signature="" {}><lines><line number="{}" hits="{}" branch="false"/></lines></method>"#,
            Escaped(&function.name),
            rates(Ratio::of(lines().map(|(_, &count)| count > 0)), branches),
            span.start.0,
            function.count,
        )?;
    }
    writeln!(out, "          </methods>\n          <lines>")?;
    for (&line, count) in &file.lines {
        write!(out, r#"            <line number="{line}" hits="{count}" "#)?;
        match branches_on(file, line) {
            Ratio { total: 0, .. } => writeln!(out, r#"branch="false"/>"#)?,
            Ratio { covered, total } => writeln!(
                out,
                r#"branch="true" condition-coverage="{}% ({covered}/{total})"/>"#,
                covered * 100 / total
            )?,
        }
    }
    writeln!(out, "          </lines>\n        </class>")
}
