//! What all pages share: their names, their frame, and the way that they show a ratio.

use std::fmt::{self, Write};

use md5::{Digest, Md5};

use super::totals::Totals;
use crate::model::ratio::Grade;
use crate::model::{Metric, Ratio, Report};
use crate::render::markup::Escaped;
use crate::text::{counted, grouped};

pub const INDEX: &str = "index.html";
/// The folder of everything but the index.
pub const FILES: &str = "files";

/// Every release has ended its pages so, with its version between the two.
const PAGE_END: (&str, &str) = ("<footer>gpu-pgo ", "</footer>\n</body>\n</html>\n");
const ASSET_END: &str = "/* Written by gpu-pgo, and replaced by its next report. */\n";

/// A style sheet or a script.
pub struct Asset {
    name: &'static str,
    text: &'static str,
}

const STYLE: Asset = Asset {
    name: "gpu-pgo.css",
    text: include_str!("style.css"),
};
const TABLE_SCRIPT: Asset = Asset {
    name: "gpu-pgo-table.js",
    text: include_str!("table.js"),
};
const LISTING_SCRIPT: Asset = Asset {
    name: "gpu-pgo-listing.js",
    text: include_str!("listing.js"),
};
pub const ASSETS: [Asset; 3] = [STYLE, TABLE_SCRIPT, LISTING_SCRIPT];

impl Asset {
    pub fn path(&self) -> String {
        format!("{FILES}/{}", self.name)
    }

    pub fn contents(&self) -> String {
        format!("{}{ASSET_END}", self.text)
    }
}

/// Whether a file that ends in `tail` is a page or an asset of ours.
pub fn is_signed(tail: &str) -> bool {
    let is_page = (tail.strip_suffix(PAGE_END.1))
        .and_then(|rest| rest.lines().next_back())
        .is_some_and(|line| line.starts_with(PAGE_END.0));
    is_page || tail.ends_with(ASSET_END)
}

/// Sixteen hexadecimal digits that stand for a path in a file name or an anchor.
pub fn digest(path: &str) -> String {
    let number = u64::from_le_bytes(Md5::digest(path).as_chunks().0[0]);
    format!("{number:016x}")
}

/// A path from the index that needs no quoting in a link, and that differs between files of one name.
pub fn file_page_path(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().chars().take(64);
    let name: String = name
        .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
        .collect();
    format!("{FILES}/{name}-{}.html", digest(path))
}

pub fn is_file_page_name(name: &str) -> bool {
    (name.strip_suffix(".html"))
        .and_then(|stem| stem.rsplit_once('-'))
        .is_some_and(|(_, digest)| {
            digest.len() == 16 && digest.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
}

#[derive(Clone, Copy)]
pub enum Kind {
    Index,
    Source,
}

pub fn frame(
    kind: Kind,
    title: &str,
    out: &mut String,
    body: impl FnOnce(&mut String) -> fmt::Result,
) -> fmt::Result {
    let (style, script) = match kind {
        Kind::Index => (STYLE.path(), TABLE_SCRIPT.path()),
        Kind::Source => (STYLE.name.to_owned(), LISTING_SCRIPT.name.to_owned()),
    };
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<link rel=\"stylesheet\" href=\"{style}\">\n\
         <script defer src=\"{script}\"></script>\n</head>\n<body>",
        Escaped(title),
    )?;
    body(out)?;
    let (footer, end) = PAGE_END;
    write!(out, "{footer}{}{end}", env!("CARGO_PKG_VERSION"))
}

pub fn bar(class: &str, percent: f64) -> String {
    format!("<span class=\"bar {class}\" style=\"--share:{percent:.1}%\"></span>")
}

pub fn ratio_bar(ratio: Ratio) -> String {
    let class = match ratio.grade() {
        Some(Grade::Good) => "good",
        Some(Grade::Fair) => "fair",
        Some(Grade::Poor) => "poor",
        None => "none",
    };
    bar(class, ratio.percent().unwrap_or(0.0))
}

/// The metrics of the terminal's table, and the kernels if there are any.
pub fn metrics(report: &Report) -> Vec<Metric> {
    let usual = report.metrics();
    let is_shown = |metric: &Metric| usual.contains(metric) || report.ratio(*metric).total > 0;
    Metric::ALL.into_iter().filter(is_shown).collect()
}

pub fn cards(report: &Report, totals: &Totals, out: &mut String) -> fmt::Result {
    writeln!(out, "<div class=\"cards\">")?;
    for metric in metrics(report) {
        let ratio = totals.ratio(metric);
        write!(
            out,
            "<div><h3>{}</h3><b>{}</b> <small>{} of {}</small>{}",
            metric.title(),
            ratio.percent_text(),
            grouped(ratio.covered),
            grouped(ratio.total),
            ratio_bar(ratio),
        )?;
        if metric == Metric::Branches && totals.without_branch_data > 0 {
            let functions = counted(totals.without_branch_data, "function");
            write!(
                out,
                "<small class=\"caveat\">No branch data for {functions}</small>"
            )?;
        }
        writeln!(out, "</div>")?;
    }
    writeln!(out, "</div>")
}
