//! A source file with its counts, and with notes on its branches.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use crate::model::Report;
use crate::model::coverage::FileCoverage;
use crate::model::source::Source;
use crate::render::markup::Escaped;
use crate::render::remarks::{Remark, remarks};
use crate::text::{counted, grouped};

/// The class of the first line in each stretch of uncovered ones.
const UNCOVERED: &str = "uncovered";
/// The class of a line that ran, with a region, an arm or a condition that is not covered.
const PARTIAL: &str = "partial";

pub fn write(
    report: &Report,
    path: &str,
    file: &FileCoverage,
    source: &Source,
    out: &mut String,
) -> fmt::Result {
    let side_columns = match report.sides.len() {
        1 => 0,
        several => several,
    };
    let hottest = file.lines.values().copied().max().unwrap_or(0);
    let without_branch_data: BTreeSet<_> = (file.functions.iter())
        .filter(|(_, function)| function.is_placeholder)
        .map(|(id, _)| id.span.start.0)
        .collect();
    let number = |count: Option<u64>| count.map(grouped).unwrap_or_default();
    let (mut rows, mut stops, mut is_in_gap) = (String::new(), BTreeSet::new(), false);
    for ((line, code), missed) in source.numbered().zip(&missed_bytes(file, source)) {
        let count = file.lines.get(&line).copied();
        let has_run = count.is_some_and(|count| count > 0);
        let remarks = remarks(file, source, line);
        let is_partial = missed.contains(&true) || remarks.iter().any(|remark| !remark.is_covered);
        let stop = match count {
            Some(0) if !is_in_gap => Some(UNCOVERED),
            Some(1..) if is_partial => Some(PARTIAL),
            _ => None,
        };
        stops.extend(stop);
        is_in_gap = count.map_or(is_in_gap, |count| count == 0);
        let (class, total) = match count {
            None if file.excluded_lines.contains(&line) => ("excluded", "excluded".to_owned()),
            None => ("plain", String::new()),
            Some(0) => ("missed", number(count)),
            Some(lanes) if hottest > 1 && lanes > hottest / 2 => ("ran hot", number(count)),
            Some(_) => ("ran", number(count)),
        };
        write!(
            rows,
            "<tr id=\"L{line}\" class=\"{class}{}\"><td><a href=\"#L{line}\">{line}</a></td><td class=\"count\">{total}</td>",
            stop.map(|stop| format!(" {stop}")).unwrap_or_default(),
        )?;
        for count in report.line_by_side(path, line).take(side_columns) {
            let class = if count == Some(0) { "unrun" } else { "faint" };
            write!(rows, "<td class=\"{class}\">{}</td>", number(count))?;
        }
        write!(rows, "<td class=\"code\">")?;
        marked_code(code, missed, has_run, &mut rows)?;
        if without_branch_data.contains(&line) {
            write!(
                rows,
                "<div class=\"remark\">no branch data: nothing calls this function</div>"
            )?;
        }
        notes(&remarks, &mut rows)?;
        writeln!(rows, "</td></tr>")?;
    }

    write!(out, "<section class=\"listing\">")?;
    toolbar(&stops, out)?;
    write!(
        out,
        "<div class=\"scrolls\"><table><tr><th>Line</th><th>Count</th>"
    )?;
    for side in report.sides.keys().take(side_columns) {
        write!(out, "<th>{}</th>", Escaped(side.name()))?;
    }
    writeln!(
        out,
        "<th class=\"code\">Source</th></tr>\n{rows}</table></div></section>"
    )
}

/// listing.js gives each button its key.
fn toolbar(stops: &BTreeSet<&str>, out: &mut String) -> fmt::Result {
    write!(out, "<div class=\"toolbar needs-script\">")?;
    for (stop, title, next, previous) in [
        (UNCOVERED, "Uncovered lines", 'n', 'p'),
        (PARTIAL, "Partly covered", 'b', 'B'),
    ] {
        let state = if stops.contains(stop) {
            ""
        } else {
            " disabled"
        };
        write!(
            out,
            "<span>{title} \
             <button data-stop=\"{stop}\" data-key=\"{next}\"{state}>Next <kbd>{next}</kbd></button> \
             <button data-stop=\"{stop}\" data-key=\"{previous}\" data-back{state}>Previous <kbd>{previous}</kbd></button></span>"
        )?;
    }
    writeln!(out, "</div>")
}

/// In a line that ran, the parts that did not are marked.
fn marked_code(code: &[u8], missed: &[bool], has_run: bool, out: &mut String) -> fmt::Result {
    write!(out, "<code>")?;
    let mut rest = code;
    for run in missed.chunk_by(|left, right| left == right) {
        let (text, later) = rest.split_at(run.len());
        let text = String::from_utf8_lossy(text);
        match run[0] && has_run {
            true => write!(out, "<mark>{}</mark>", Escaped(&text))?,
            false => write!(out, "{}", Escaped(&text))?,
        }
        rest = later;
    }
    write!(out, "</code>")
}

/// Those that ask for attention are in view, and the others folded.
fn notes(remarks: &[Remark], out: &mut String) -> fmt::Result {
    let (mut folded, mut folded_count) = (String::new(), 0);
    for remark in remarks {
        let (class, place) = match remark {
            _ if !remark.is_covered => ("open", &mut *out),
            _ if remark.is_divergent => ("split", &mut *out),
            _ => {
                folded_count += 1;
                ("done", &mut folded)
            }
        };
        let text = Escaped(&remark.text);
        write!(place, "<div class=\"remark {class}\">{text}</div>")?;
    }
    if folded_count > 0 {
        let summary = counted(folded_count, "note");
        write!(
            out,
            "<details><summary>{summary}</summary>{folded}</details>"
        )?;
    }
    Ok(())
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
