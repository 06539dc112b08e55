//! The first page: the totals, the files, what never ran, and what only a GPU profile can tell.

use std::fmt::{self, Write};

use super::page::{Kind, bar, cards, file_page_path, frame};
use super::table;
use super::totals::Totals;
use super::tree::Node;
use super::unrun::Unrun;
use crate::model::Report;
use crate::model::insights::Place;
use crate::render::markup::Escaped;
use crate::render::names;
use crate::text::{counted, grouped};

pub fn write(report: &Report, tree: &[Node], unrun: &Unrun, out: &mut String) -> fmt::Result {
    frame(Kind::Index, "Coverage report", out, |out| {
        write!(
            out,
            "<header><h1>Coverage report</h1><p>{} on {}</p><nav>",
            counted(report.total.files.len(), "source file"),
            Escaped(&report.side_names())
        )?;
        for (is_there, id, title) in [
            (!unrun.is_empty(), "unrun", "Never ran"),
            (!report.hottest_lines.is_empty(), "hot", "Hot lines"),
            (
                !report.divergent_branches.is_empty(),
                "divergent",
                "Divergence",
            ),
        ] {
            if is_there {
                write!(out, "<a href=\"#{id}\">{title}</a> ")?;
            }
        }
        writeln!(out, "</nav></header>")?;
        cards(report, &Totals::of(report.total.files.values()), out)?;
        for note in &report.notes {
            writeln!(out, "<p class=\"note\">{}</p>", Escaped(note))?;
        }
        table::write(report, tree, out)?;
        unrun.write_all(out)?;
        writeln!(out, "<div class=\"panels\">")?;
        hottest_lines(report, out)?;
        divergent_branches(report, out)?;
        writeln!(out, "</div>")
    })
}

fn place_cell(report: &Report, place: &Place) -> String {
    format!(
        "<td class=\"place\"><div><code>{}</code></div><div><a href=\"{}#L{line}\" title=\"{}\">{}:{line}</a> \
         <span class=\"faint\" title=\"{}\">in {}</span></div></td>",
        Escaped(&place.code),
        file_page_path(&place.path),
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
        "<section id=\"hot\"><h2>Hottest GPU lines <small>executions, over all lanes</small></h2><table>"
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
        "<section id=\"divergent\"><h2>Most divergent branches <small>lanes that ran the arm in a partial wave</small></h2><table>"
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
