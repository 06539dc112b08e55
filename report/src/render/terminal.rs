//! The report as text: the table, and annotated source.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::listings::{self, Column, Listing};
use super::names;
use super::remarks::remarks;
use crate::changes::Review;
use crate::console::{Style, Table};
use crate::model::insights::Place;
use crate::model::ratio::Grade;
use crate::model::{Metric, Ratio, Report};
use crate::text::{grouped, printable, shortened, tail_of};

/// The table of files and sides, the hottest lines, the most divergent branches, the other lists
/// with at most `most_rows` rows each, and the notes.
pub fn summary(review: &Review, most_rows: usize) -> String {
    let report = review.report;
    let mut text = coverage_table(report);
    if !report.hottest_lines.is_empty() {
        let mut table = Table::new("><<<");
        table.row(Style::Dim, ["Count", "Line", "Function", "Code"]);
        for hot in &report.hottest_lines {
            let cells = place_cells(report, &hot.place, String::new());
            table.row(Style::Plain, [grouped(hot.count)].into_iter().chain(cells));
        }
        text += &format!(
            "\n{}\n{}",
            Style::Bold.paint("Hottest GPU lines"),
            table.render("  ")
        );
    }
    if !report.divergent_branches.is_empty() {
        let mut table = Table::new(">>><<<<");
        table.row(
            Style::Dim,
            [
                "In partial waves",
                "Of lanes",
                "Share",
                "Arm",
                "Branch",
                "Function",
                "Code",
            ],
        );
        for branch in &report.divergent_branches {
            let share = branch.lanes.partial_ratio();
            let numbers = [
                grouped(share.covered),
                grouped(share.total),
                share.percent_text(),
                branch.arm.to_string(),
            ];
            let cells = place_cells(report, &branch.place, format!(":{}", branch.column));
            table.row(Style::Plain, numbers.into_iter().chain(cells));
        }
        text += &format!(
            "\n{}\n{}",
            Style::Bold.paint("Most divergent branches"),
            table.render("  ")
        );
    }
    for listing in listings::listings(review, &|path| report.short_path(path).to_owned()) {
        text += &listed(&listing, most_rows);
    }
    let notes = listings::notes(review);
    if !notes.is_empty() {
        text.push('\n');
    }
    for note in &notes {
        text += &format!("Note: {}\n", printable(note));
    }
    text
}

fn listed(listing: &Listing, most_rows: usize) -> String {
    let alignment = |&(_, column): &(_, Column)| if column == Column::Number { '>' } else { '<' };
    let mut table = Table::new(&String::from_iter(listing.columns.iter().map(alignment)));
    let (rows, more) = listing.first_rows(most_rows);
    if !rows.is_empty() {
        table.row(Style::Dim, listing.columns.iter().map(|(title, _)| title));
    }
    rows.iter().for_each(|row| table.row(Style::Plain, row));
    format!(
        "\n{}\n{}{}",
        Style::Bold.paint(&printable(&listing.title)),
        table.render("  "),
        more.map(|more| format!("  {more}\n")).unwrap_or_default()
    )
}

fn place_cells(report: &Report, place: &Place, column: String) -> [String; 3] {
    [
        format!("{}:{}{column}", report.short_path(&place.path), place.line),
        tail_of(&names::brief(&place.function), 36),
        shortened(&place.code.replace('\t', " "), 48),
    ]
}

fn coverage_table(report: &Report) -> String {
    let metrics = report.metrics();
    let mut table = Table::new(&format!("<{}", ">>".repeat(metrics.len())));
    let titles = metrics.iter().flat_map(|metric| [metric.title(), ""]);
    table.row(Style::Dim, ["File"].into_iter().chain(titles));
    let mut row = |style, name: &str, ratio: &dyn Fn(Metric) -> Ratio| {
        let cells = metrics
            .iter()
            .map(|&metric| ratio(metric))
            .flat_map(|ratio| {
                let colour = match ratio.grade() {
                    Some(Grade::Good) => Style::Green,
                    Some(Grade::Fair) => Style::Yellow,
                    Some(Grade::Poor) => Style::Red,
                    None => Style::Dim,
                };
                [
                    (colour, format!("  {}", ratio.percent_text())),
                    (style, format!("{}/{}", ratio.covered, ratio.total)),
                ]
            });
        table.styled_row([(style, name.to_owned())].into_iter().chain(cells));
    };
    for (path, file) in &report.total.files {
        row(Style::Plain, report.short_path(path), &|metric| {
            file.ratio(metric)
        });
    }
    row(Style::Bold, "TOTAL", &|metric| report.total.ratio(metric));
    for (side, coverage) in &report.sides {
        row(Style::Plain, &format!("  {side}"), &|metric| {
            coverage.ratio(metric)
        });
    }
    table.render("")
}

/// The source with a count on each line and, if it runs on several sides, a column for each.
/// The end of its path is enough for `wanted`.
pub fn annotated(report: &Report, wanted: &Path) -> Result<String> {
    let path = report.find_file(wanted)?;
    let file = &report.total.files[path];
    let source = report.sources.read(path).with_context(|| {
        format!("cannot read {path} (if the sources have moved, use --remap FROM=TO)")
    })?;
    let side_columns = if report.sides.len() > 1 {
        report.sides.len()
    } else {
        0
    };
    let titles = ["Line", "Count"].into_iter().chain(
        report
            .sides
            .keys()
            .map(|side| side.name())
            .take(side_columns),
    );
    let widest_count = file
        .lines
        .values()
        .max()
        .map_or(0, |count| count.to_string().len());
    let titles: Vec<String> = titles
        .enumerate()
        .map(|(column, title)| {
            format!(
                "{title:>width$}",
                width = if column == 0 { 5 } else { widest_count }
            )
        })
        .collect();
    let gutter = |cells: &mut dyn Iterator<Item = Option<u64>>| {
        let cell = |title: &String| {
            let number = cells
                .next()
                .flatten()
                .map(|number| number.to_string())
                .unwrap_or_default();
            format!("{number:>width$}|", width = title.len())
        };
        titles.iter().map(cell).collect::<String>()
    };

    let mut text = format!(
        "{}\n{}|\n",
        Style::Bold.paint(&printable(path)),
        Style::Dim.paint(&titles.join("|"))
    );
    for (line, code) in source.numbered() {
        let count = file.lines.get(&line).copied();
        let numbers = gutter(
            &mut [Some(line.into()), count]
                .into_iter()
                .chain(report.line_by_side(path, line)),
        );
        let style = if count == Some(0) {
            Style::Red
        } else {
            Style::Plain
        };
        let _ = writeln!(
            text,
            "{}",
            style.paint(&(numbers + &printable(&String::from_utf8_lossy(code))))
        );
        for remark in remarks(file, &source, line) {
            let style = if remark.is_covered {
                Style::Dim
            } else {
                Style::Yellow
            };
            let _ = writeln!(
                text,
                "{}    ^ {}",
                gutter(&mut std::iter::empty()),
                style.paint(&remark.text)
            );
        }
    }
    Ok(text)
}
