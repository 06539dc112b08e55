//! The report as GitHub's Markdown, for a job summary or a comment on a pull request.

use std::fmt::{self, Write};

use super::listings::{self, Column, Listing, ratio_text};
use crate::changes::Review;
use crate::model::{Metric, Ratio};
use crate::text::{printable, shortened};

/// GitHub takes 65,536 characters in a comment, and 1 MiB in a step's summary.
const MOST_BYTES: usize = 65_000;
/// Of a cell or a note, in characters. With this, a summary that has no rows always fits.
const LONGEST_TEXT: usize = 500;

/// Lists get fewer rows than `most_rows` if the whole would be too long.
pub fn write(
    review: &Review,
    failures: &[String],
    mut most_rows: usize,
    out: &mut String,
) -> fmt::Result {
    let listings = listings::listings(review, &|path| review.root.relative(path).to_owned());
    let (totals, files, notes) = (totals(review), files(review), listings::notes(review));
    loop {
        out.clear();
        write_listing(&totals, "##", usize::MAX, out)?;
        for (label, remarks) in [("Failed", failures), ("Note", &notes)] {
            let (shown, rest) = remarks.split_at(remarks.len().min(most_rows.max(10)));
            for remark in shown {
                writeln!(out, "**{label}:** {}\n", plain(remark))?;
            }
            if !rest.is_empty() {
                writeln!(out, "… and {} more\n", rest.len())?;
            }
        }
        for listing in &listings {
            write_listing(listing, "###", most_rows, out)?;
        }
        writeln!(out, "<details><summary>{}</summary>\n", files.title)?;
        write_table(&files, most_rows, out)?;
        writeln!(out, "</details>")?;
        if out.len() <= MOST_BYTES || most_rows == 0 {
            return Ok(());
        }
        most_rows = most_rows.min(MOST_BYTES) * 3 / 4;
    }
}

fn totals(review: &Review) -> Listing {
    let report = review.report;
    let sides = report
        .sides
        .iter()
        .map(|(side, coverage)| (side.name(), coverage));
    let rows = ([("Total", &report.total)].into_iter().chain(sides)).map(|(name, coverage)| {
        (
            name,
            report
                .metrics()
                .into_iter()
                .map(|metric| coverage.ratio(metric))
                .collect(),
        )
    });
    ratio_listing(review, "Coverage", ("Side", Column::Words), rows)
}

fn files(review: &Review) -> Listing {
    let mut files = Vec::from_iter(&review.report.total.files);
    files.sort_by_cached_key(|(_, file)| {
        let lines = file.ratio(Metric::Lines);
        std::cmp::Reverse(lines.total - lines.covered)
    });
    let metrics = review.report.metrics();
    let rows = (files.into_iter()).map(|(path, file)| {
        (
            review.root.relative(path),
            metrics.iter().map(|&metric| file.ratio(metric)).collect(),
        )
    });
    ratio_listing(
        review,
        "Files, by missed lines",
        ("File", Column::Code),
        rows,
    )
}

fn ratio_listing<'a>(
    review: &Review,
    title: &str,
    first_column: (&'static str, Column),
    rows: impl Iterator<Item = (&'a str, Vec<Ratio>)>,
) -> Listing {
    let metrics = review
        .report
        .metrics()
        .into_iter()
        .map(|metric| (metric.title(), Column::Number));
    let row = |(name, ratios): (&str, Vec<Ratio>)| {
        [name.to_owned()]
            .into_iter()
            .chain(ratios.into_iter().map(ratio_text))
            .collect()
    };
    Listing {
        title: title.to_owned(),
        columns: [first_column].into_iter().chain(metrics).collect(),
        rows: rows.map(row).collect(),
    }
}

fn write_listing(
    listing: &Listing,
    heading: &str,
    most_rows: usize,
    out: &mut String,
) -> fmt::Result {
    writeln!(out, "{heading} {}\n", plain(&listing.title))?;
    write_table(listing, most_rows, out)
}

fn write_table(listing: &Listing, most_rows: usize, out: &mut String) -> fmt::Result {
    let (rows, more) = listing.first_rows(most_rows);
    if !rows.is_empty() {
        let mut write_row = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
        let columns = || listing.columns.iter();
        write_row(columns().map(|(title, _)| plain(title)).collect())?;
        let rule = |column| {
            if column == Column::Number {
                "--:"
            } else {
                "---"
            }
        };
        write_row(
            columns()
                .map(|(_, column)| rule(*column).to_owned())
                .collect(),
        )?;
        for row in rows {
            let cells = columns().zip(row).map(|((_, column), text)| match column {
                Column::Code => code_cell(text),
                _ => plain(text),
            });
            write_row(cells.collect())?;
        }
        writeln!(out)?;
    }
    more.map_or(Ok(()), |more| writeln!(out, "{more}\n"))
}

/// Text in which nothing is markup, unless it starts a line.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(&shortened(text, LONGEST_TEXT)).chars() {
        if r"\`*_[]<>&|~$#".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A code span, in which GitHub also makes no link, mention or emoji.
fn code_cell(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    // A table ends its cells before it looks for spans.
    let text = printable(&shortened(text, LONGEST_TEXT)).replace('|', r"\|");
    match text.split(|c| c != '`').map(str::len).max() {
        Some(longest @ 1..) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
        _ => format!("`{text}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        assert_eq!(code_cell("a || <b>\n"), "`a \\|\\| <b>\u{fffd}`");
        assert_eq!(code_cell("`a``"), "``` `a`` ```");
        assert_eq!(plain(r"![a](b) <i>_c_\"), r"!\[a\](b) \<i\>\_c\_\\");
    }
}
