//! What both the terminal and Markdown say below the totals, before either lays it out.

use std::ops::Range;

use super::instance_names::of_instances;
use crate::changes::baseline::{Change, Comparison};
use crate::changes::{Diff, Review};
use crate::model::{Ratio, Report};
use crate::text::{counted, grouped, shortened};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Number,
    /// Our own words.
    Words,
    /// The user's text: a path, a name or source.
    Code,
}

/// A table with a title. Without rows it is the title alone.
pub struct Listing {
    pub title: String,
    pub columns: Vec<(&'static str, Column)>,
    pub rows: Vec<Vec<String>>,
}

impl Listing {
    /// The first rows, and a line on the rest if there are more.
    pub fn first_rows(&self, most: usize) -> (&[Vec<String>], Option<String>) {
        let (shown, rest) = self.rows.split_at(self.rows.len().min(most));
        let more = format!(
            "… and {} more; see --max-rows or --json",
            grouped(rest.len() as u64)
        );
        (shown, (!rest.is_empty()).then_some(more))
    }

    fn unless_empty(self) -> Option<Self> {
        (!self.rows.is_empty()).then_some(self)
    }
}

/// `name` gives a file's name from its path.
pub fn listings(review: &Review, name: &dyn Fn(&str) -> String) -> Vec<Listing> {
    let mut listings = Vec::new();
    if let Some(diff) = &review.diff {
        listings.push(changed_lines(review, diff));
        listings.extend(unmapped_changes(review, diff).unless_empty());
    }
    if let Some(comparison) = &review.baseline {
        listings.push(moved_totals(comparison));
        listings.extend(moved_files(comparison).unless_empty());
    }
    for are_kernels in [true, false] {
        listings.extend(never_ran(review.report, are_kernels, name).unless_empty());
    }
    listings
}

pub fn notes(review: &Review) -> Vec<String> {
    let branches = branch_caveat(review.report).map(|caveat| format!("{caveat}."));
    let of_baseline = review
        .baseline
        .iter()
        .flat_map(|comparison| &comparison.notes);
    let notes = review.report.notes.iter().chain(of_baseline).cloned();
    notes.chain(branches).collect()
}

/// What must be said beside the percentage of branches, if anything.
pub fn branch_caveat(report: &Report) -> Option<String> {
    let functions = report.total.functions_without_branch_data();
    (functions > 0).then(|| {
        format!(
            "the percentage of branches leaves out {} with no branch data, as clang gives none to a function that nothing calls",
            counted(functions, "function")
        )
    })
}

/// `66.6% (2/3)`
pub fn ratio_text(ratio: Ratio) -> String {
    format!(
        "{} ({}/{})",
        ratio.percent_text(),
        ratio.covered,
        ratio.total
    )
}

fn place(name: &str, lines: &Range<u32>) -> String {
    match lines.len() {
        1 => format!("{name}:{}", lines.start),
        _ => format!("{name}:{}-{}", lines.start, lines.end - 1),
    }
}

fn changed_lines(review: &Review, diff: &Diff) -> Listing {
    let row = |(path, lines): (&str, Range<u32>)| {
        let code = review.report.sources.line(path, lines.start);
        vec![
            place(review.root.relative(path), &lines),
            shortened(&code.trim().replace('\t', " "), 72),
        ]
    };
    let outcome = match diff.ratio() {
        Ratio { total: 0, .. } => "none is mapped code".to_owned(),
        ratio => format!("{} ran", ratio_text(ratio)),
    };
    Listing {
        title: format!("Changed lines since {}: {outcome}", diff.revision),
        columns: vec![("Never ran", Column::Code), ("Code", Column::Code)],
        rows: diff.uncovered(review.report).into_iter().map(row).collect(),
    }
}

fn unmapped_changes(review: &Review, diff: &Diff) -> Listing {
    let mut unmapped = Vec::from_iter(&diff.unmapped);
    unmapped.sort_by_key(|code| !code.fails_gate);
    let rows = unmapped.into_iter().map(|code| {
        let name = review.root.relative(&code.path);
        let (place, cause) = match &code.lines {
            Some(lines) => (
                place(name, lines),
                "not compiled, or a template that nothing instantiates",
            ),
            None if code.fails_gate => (name.to_owned(), "no binary maps this file"),
            None => (
                name.to_owned(),
                "no binary maps this file, which seems to have no code to measure",
            ),
        };
        vec![place, cause.to_owned()]
    });
    Listing {
        title: "Changed, and not measured".to_owned(),
        columns: vec![("Source", Column::Code), ("Why", Column::Words)],
        rows: rows.collect(),
    }
}

fn change_listing<'a>(
    title: &str,
    first_column: (&'static str, Column),
    changes: impl Iterator<Item = (&'a str, Change)>,
) -> Listing {
    let text = |ratio: Option<Ratio>| ratio.map_or("-".to_owned(), ratio_text);
    let row = |(name, change): (&str, Change)| {
        vec![
            name.to_owned(),
            text(change.before),
            text(change.now),
            change.points_text(),
        ]
    };
    let numbers = ["Baseline", "Now", "Change"].map(|title| (title, Column::Number));
    Listing {
        title: title.to_owned(),
        columns: [first_column].into_iter().chain(numbers).collect(),
        rows: changes.map(row).collect(),
    }
}

fn moved_totals(comparison: &Comparison) -> Listing {
    let has_any = |ratio: Option<Ratio>| ratio.is_some_and(|ratio| ratio.total > 0);
    let totals = (comparison.totals.iter())
        .filter(|(_, change)| has_any(change.before) || has_any(change.now))
        .map(|(metric, change)| (metric.title(), *change));
    change_listing("Against the baseline", ("Metric", Column::Words), totals)
}

fn moved_files(comparison: &Comparison) -> Listing {
    let files = comparison
        .files
        .iter()
        .map(|(name, change)| (name.as_str(), *change));
    change_listing(
        "Files whose line coverage changed",
        ("File", Column::Code),
        files,
    )
}

/// The kernels, or the other instances of templates.
fn never_ran(report: &Report, are_kernels: bool, name: &dyn Fn(&str) -> String) -> Listing {
    let mut unrun = Vec::from_iter(report.total.unrun_instances());
    unrun.retain(|placed| placed.instance.is_kernel == are_kernels);
    // Where another instance ran, the lines read as covered, and only this list tells.
    unrun.sort_by_key(|placed| placed.function.count == 0);
    let mut rows = Vec::new();
    for group in unrun.chunk_by(|left, right| (left.path, left.id) == (right.path, right.id)) {
        let (instances, place) = (
            &group[0].function.instances,
            format!("{}:{}", name(group[0].path), group[0].id.span.start.0),
        );
        let full_names = Vec::from_iter(instances.values().map(|instance| instance.name.as_str()));
        let readable = instances.iter().zip(of_instances(&full_names));
        let is_listed = |symbol: &str| {
            group
                .binary_search_by_key(&symbol, |placed| placed.symbol)
                .is_ok()
        };
        let mut names = Vec::from_iter(
            readable
                .filter(|((symbol, _), _)| is_listed(symbol))
                .map(|(_, name)| name),
        );
        names.sort();
        rows.extend(names.into_iter().map(|name| vec![place.clone(), name]));
    }
    let all = (report.total.instances()).filter(|placed| {
        placed.instance.is_kernel == are_kernels && (are_kernels || placed.instance.is_template)
    });
    let what = if are_kernels {
        "Kernels"
    } else {
        "Template instances"
    };
    Listing {
        title: format!(
            "{what} that never ran: {} of {}",
            grouped(rows.len() as u64),
            grouped(all.count() as u64)
        ),
        columns: vec![("Place", Column::Code), ("Name", Column::Code)],
        rows,
    }
}
