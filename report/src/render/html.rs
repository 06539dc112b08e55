//! The report as static pages: an index and one page for each source file. They need no script.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use md5::{Digest, Md5};

use super::markup::Escaped;
use super::names;
use super::remarks::remarks;
use crate::files::write_output;
use crate::model::coverage::FileCoverage;
use crate::model::insights::Place;
use crate::model::ratio::Grade;
use crate::model::source::Source;
use crate::model::{Metric, Ratio, Report};
use crate::text::{counted, grouped};

/// Writes the pages into `directory`, and returns the path of the one to start at.
pub fn write_pages(report: &Report, directory: &Path) -> Result<PathBuf> {
    for (path, file) in &report.total.files {
        let page = directory.join("files").join(page_name(path));
        save(&page, |out| file_page(report, path, file, out))?;
    }
    let start = directory.join("index.html");
    save(&start, |out| index(report, out))?;
    Ok(start)
}

fn save(path: &Path, render: impl FnOnce(&mut String) -> fmt::Result) -> Result<()> {
    let mut contents = String::new();
    render(&mut contents)?;
    write_output(path, &contents)
}

/// A name that needs no quoting in a link, and that differs between files of one name.
fn page_name(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().chars().take(64);
    let name: String = name
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect();
    let hash = u64::from_le_bytes(Md5::digest(path).as_chunks().0[0]);
    format!("{name}-{hash:016x}.html")
}

fn page(
    title: &str,
    out: &mut String,
    body: impl FnOnce(&mut String) -> fmt::Result,
) -> fmt::Result {
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>",
        Escaped(title),
        include_str!("style.css")
    )?;
    body(out)?;
    writeln!(
        out,
        "<footer>gpu-pgo {}</footer>\n</body>\n</html>",
        env!("CARGO_PKG_VERSION")
    )
}

fn grade(ratio: Ratio) -> &'static str {
    match ratio.grade() {
        Some(Grade::Good) => "good",
        Some(Grade::Fair) => "fair",
        Some(Grade::Poor) => "poor",
        None => "none",
    }
}

fn bar(class: &str, percent: f64) -> String {
    format!("<span class=\"bar {class}\"><i style=\"width:{percent:.1}%\"></i></span>")
}

fn cards(report: &Report, ratio: impl Fn(Metric) -> Ratio, out: &mut String) -> fmt::Result {
    writeln!(out, "<div class=\"cards\">")?;
    for metric in report.metrics() {
        let ratio = ratio(metric);
        writeln!(
            out,
            "<div><h3>{}</h3><b>{}</b> <small>{} of {}</small>{}</div>",
            metric.title(),
            ratio.percent_text(),
            grouped(ratio.covered),
            grouped(ratio.total),
            bar(grade(ratio), ratio.percent().unwrap_or(0.0)),
        )?;
    }
    writeln!(out, "</div>")
}

fn index(report: &Report, out: &mut String) -> fmt::Result {
    page("Coverage report", out, |out| {
        writeln!(
            out,
            "<header><h1>Coverage report</h1><p>{} on {}</p></header>",
            counted(report.total.files.len(), "source file"),
            Escaped(&report.side_names())
        )?;
        cards(report, |metric| report.total.ratio(metric), out)?;
        for note in &report.notes {
            writeln!(out, "<p class=\"note\">{}</p>", Escaped(note))?;
        }
        writeln!(out, "<div class=\"panels\">")?;
        hottest_lines(report, out)?;
        divergent_branches(report, out)?;
        writeln!(out, "</div>")?;
        coverage_table(report, out)
    })
}

fn coverage_table(report: &Report, out: &mut String) -> fmt::Result {
    let metrics = report.metrics();
    let heading = |out: &mut String, title| {
        let cells: String = metrics
            .iter()
            .map(|metric| format!("<th colspan=\"2\">{}</th>", metric.title()))
            .collect();
        writeln!(out, "<tr><th>{title}</th>{cells}</tr>")
    };
    let row = |out: &mut String, name: String, ratio: &dyn Fn(Metric) -> Ratio| {
        write!(out, "<tr><td class=\"name\">{name}</td>")?;
        for ratio in metrics.iter().map(|&metric| ratio(metric)) {
            write!(
                out,
                "<td class=\"share\">{}{}</td><td class=\"number faint\">{}/{}</td>",
                bar(grade(ratio), ratio.percent().unwrap_or(0.0)),
                ratio.percent_text(),
                ratio.covered,
                ratio.total
            )?;
        }
        writeln!(out, "</tr>")
    };
    writeln!(out, "<section><h2>Coverage</h2><table>")?;
    heading(out, "Side")?;
    for (side, coverage) in &report.sides {
        row(out, Escaped(side.name()).to_string(), &|metric| {
            coverage.ratio(metric)
        })?;
    }
    heading(out, "File")?;
    for (path, file) in &report.total.files {
        let link = format!(
            "<a href=\"files/{}\" title=\"{}\">{}</a>",
            page_name(path),
            Escaped(path),
            Escaped(report.short_path(path))
        );
        row(out, link, &|metric| file.ratio(metric))?;
    }
    writeln!(out, "</table></section>")
}

fn place_cell(report: &Report, place: &Place) -> String {
    format!(
        "<td class=\"place\"><div><code>{}</code></div><div><a href=\"files/{}#L{line}\" title=\"{}\">{}:{line}</a> \
         <span class=\"faint\" title=\"{}\">in {}</span></div></td>",
        Escaped(&place.code),
        page_name(&place.path),
        Escaped(report.short_path(&place.path)),
        Escaped(place.path.rsplit('/').next().unwrap_or_default()),
        Escaped(&place.function),
        Escaped(&names::brief(&place.function)),
        line = place.line,
    )
}

fn hottest_lines(report: &Report, out: &mut String) -> fmt::Result {
    let Some(hottest) = report.hottest_lines.first() else {
        return Ok(());
    };
    writeln!(
        out,
        "<section><h2>Hottest GPU lines <small>executions, over all lanes</small></h2><table>"
    )?;
    for hot in &report.hottest_lines {
        writeln!(
            out,
            "<tr>{}<td class=\"measure\"><b>{}</b>{}</td></tr>",
            place_cell(report, &hot.place),
            grouped(hot.count),
            bar("hot", hot.count as f64 * 100.0 / hottest.count as f64),
        )?;
    }
    writeln!(out, "</table></section>")
}

fn divergent_branches(report: &Report, out: &mut String) -> fmt::Result {
    if report.divergent_branches.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "<section><h2>Most divergent branches <small>lanes that ran the arm in a partial wave</small></h2><table>"
    )?;
    for branch in &report.divergent_branches {
        let share = branch.lanes.partial_ratio();
        writeln!(
            out,
            "<tr>{}<td class=\"measure\"><b>{}</b><br><small>{} of the {} arm</small></td></tr>",
            place_cell(report, &branch.place),
            grouped(share.covered),
            share.percent_text(),
            branch.arm,
        )?;
    }
    writeln!(out, "</table></section>")
}

fn file_page(report: &Report, path: &str, file: &FileCoverage, out: &mut String) -> fmt::Result {
    let name = report.short_path(path);
    page(name, out, |out| {
        writeln!(
            out,
            "<header><h1>{}</h1><p><a href=\"../index.html\">← All files</a></p></header>",
            Escaped(name)
        )?;
        cards(report, |metric| file.ratio(metric), out)?;
        unrun_functions(file, out)?;
        match report.sources.read(path) {
            Ok(source) => listing(report, path, file, &source, out),
            Err(error) => writeln!(
                out,
                "<p class=\"note\">Cannot read the source: {}</p>",
                Escaped(&error.to_string())
            ),
        }
    })
}

fn unrun_functions(file: &FileCoverage, out: &mut String) -> fmt::Result {
    let unrun = file
        .functions
        .iter()
        .filter(|(_, function)| function.count == 0);
    let links: Vec<_> = unrun
        .map(|(id, function)| {
            let (name, brief) = (Escaped(&function.name), names::brief(&function.name));
            format!(
                "<a href=\"#L{}\" title=\"{name}\">{}</a>",
                id.span.start.0,
                Escaped(&brief)
            )
        })
        .collect();
    match links.is_empty() {
        true => Ok(()),
        false => writeln!(out, "<p class=\"note\">Never ran: {}</p>", links.join(", ")),
    }
}

fn listing(
    report: &Report,
    path: &str,
    file: &FileCoverage,
    source: &Source,
    out: &mut String,
) -> fmt::Result {
    let side_columns = if report.sides.len() > 1 {
        report.sides.len()
    } else {
        0
    };
    write!(
        out,
        "<section class=\"listing\"><table><tr><th>Line</th><th>Count</th>"
    )?;
    for side in report.sides.keys().take(side_columns) {
        write!(out, "<th>{}</th>", Escaped(side.name()))?;
    }
    writeln!(out, "<th class=\"code\">Source</th></tr>")?;
    let hottest = file.lines.values().copied().max().unwrap_or(0);
    let missed = missed_bytes(file, source);
    for ((line, code), missed) in source.numbered().zip(&missed) {
        let count = file.lines.get(&line).copied();
        let class = match count {
            Some(0) => "missed",
            Some(count) if hottest > 1 && count > hottest / 2 => "ran hot",
            Some(_) => "ran",
            None => "plain",
        };
        let number = |count: Option<u64>| count.map(grouped).unwrap_or_default();
        write!(
            out,
            "<tr id=\"L{line}\" class=\"{class}\"><td><a href=\"#L{line}\">{line}</a></td><td class=\"count\">{}</td>",
            number(count)
        )?;
        for count in report.line_by_side(path, line).take(side_columns) {
            let class = if count == Some(0) { "unrun" } else { "faint" };
            write!(out, "<td class=\"{class}\">{}</td>", number(count))?;
        }
        write!(out, "<td class=\"code\"><code>")?;
        let mut rest = code;
        for run in missed.chunk_by(|left, right| left == right) {
            let (text, later) = rest.split_at(run.len());
            let text = String::from_utf8_lossy(text);
            match run[0] && count.is_some_and(|count| count > 0) {
                true => write!(out, "<mark>{}</mark>", Escaped(&text))?,
                false => write!(out, "{}", Escaped(&text))?,
            }
            rest = later;
        }
        write!(out, "</code>")?;
        for remark in remarks(file, source, line) {
            let class = match remark {
                _ if !remark.is_covered => "open",
                _ if remark.is_divergent => "split",
                _ => "done",
            };
            write!(
                out,
                "<div class=\"remark {class}\">{}</div>",
                Escaped(&remark.text)
            )?;
        }
        writeln!(out, "</td></tr>")?;
    }
    writeln!(out, "</table></section>")
}

/// For each byte of the source: is its innermost region one that never ran?
fn missed_bytes(file: &FileCoverage, source: &Source) -> Vec<Vec<bool>> {
    let mut missed: Vec<_> = source
        .lines
        .iter()
        .map(|line| vec![false; line.len()])
        .collect();
    let mut regions: Vec<_> = file
        .regions
        .iter()
        .filter(|(site, _)| site.inside_macros.is_empty())
        .collect();
    regions.sort_by_key(|(site, _)| (site.span.start, std::cmp::Reverse(site.span.end)));
    for (site, &count) in regions {
        for (index, bytes) in site
            .span
            .lines()
            .map_while(|line| source.bytes_of(site.span, line))
        {
            missed[index][bytes].fill(count == 0);
        }
    }
    missed
}
