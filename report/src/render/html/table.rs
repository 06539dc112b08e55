//! The index's table of sides, folders and files. table.js sorts its rows by their cells' `data-rank`,
//! which is lowest for the worst.

use std::fmt::{self, Write};

use super::page::{file_page_path, metrics, ratio_bar};
use super::totals::Totals;
use super::tree::{self, Node};
use crate::model::{Metric, Ratio, Report};
use crate::render::markup::Escaped;
use crate::text::grouped;

#[derive(Clone, Copy)]
enum Column {
    Share(Metric),
    UncoveredLines,
    WithoutBranchData,
}

fn columns(report: &Report) -> Vec<Column> {
    let mut columns = Vec::new();
    for metric in metrics(report) {
        columns.push(Column::Share(metric));
        if metric == Metric::Lines {
            columns.push(Column::UncoveredLines);
        } else if metric == Metric::Branches && report.total.functions_without_branch_data() > 0 {
            columns.push(Column::WithoutBranchData);
        }
    }
    columns
}

pub fn write(report: &Report, tree: &[Node], out: &mut String) -> fmt::Result {
    let columns = columns(report);
    writeln!(
        out,
        "<section id=\"files\"><div class=\"toolbar\"><h2>Files</h2>\
         <input id=\"filter\" class=\"needs-script\" type=\"search\" placeholder=\"Filter by path  ( / )\" aria-label=\"Filter by path\">\
         <label class=\"needs-script\"><input id=\"flat\" type=\"checkbox\"> Without folders</label><output></output></div>\n\
         <div class=\"scrolls\"><table><thead><tr><th class=\"name\"><button disabled>Name</button></th>"
    )?;
    for column in &columns {
        let (attributes, title) = match column {
            Column::Share(metric) => ("class=\"share\"", metric.title()),
            Column::UncoveredLines => ("class=\"amount largest-first\"", "Uncovered lines"),
            Column::WithoutBranchData => (
                "class=\"amount largest-first\" title=\"Functions that nothing calls. Their branches are not counted.\"",
                "No branch data",
            ),
        };
        write!(
            out,
            "<th {attributes}><button disabled>{title}</button></th>"
        )?;
    }
    writeln!(out, "</tr></thead>\n<tbody class=\"sides\">")?;
    for (side, coverage) in &report.sides {
        let name = Escaped(side.name());
        write!(
            out,
            "<tr><td class=\"name\"><span class=\"faint\">All on</span> {name}</td>"
        )?;
        cells(&columns, &Totals::of(coverage.files.values()), out)?;
    }
    writeln!(out, "</tbody>\n<tbody class=\"tree\">")?;
    tree::visit(tree, &mut |node, folders| {
        name_cell(node, folders.len(), out)?;
        cells(&columns, &node.totals, out)
    })?;
    writeln!(
        out,
        "</tbody></table></div><button id=\"rest\" hidden></button></section>"
    )
}

/// Starts the row.
fn name_cell(node: &Node, depth: usize, out: &mut String) -> fmt::Result {
    let (path, name) = (Escaped(node.path), Escaped(node.name));
    let place = format!("data-path=\"{path}\" data-depth=\"{depth}\"");
    let cell = format!("<td class=\"name\" style=\"--depth:{depth}\">");
    match node.file {
        Some(file) => write!(
            out,
            "<tr {place}>{cell}<a href=\"{}\" title=\"{}\"><span class=\"where\">{}</span>{name}</a></td>",
            file_page_path(file),
            Escaped(file),
            Escaped(&node.path[..node.path.len() - node.name.len()]),
        ),
        None => write!(
            out,
            "<tr id=\"{}\" class=\"folder\" {place}>{cell}<button disabled aria-expanded=\"true\">{name}</button></td>",
            node.anchor(),
        ),
    }
}

/// Ends the row.
fn cells(columns: &[Column], totals: &Totals, out: &mut String) -> fmt::Result {
    for &column in columns {
        let lines = totals.ratio(Metric::Lines);
        match column {
            Column::Share(metric) => share_cell(totals.ratio(metric), out)?,
            Column::UncoveredLines => amount_cell("", lines.total - lines.covered, out)?,
            Column::WithoutBranchData => {
                amount_cell(" caveat", totals.without_branch_data as u64, out)?
            }
        }
    }
    writeln!(out, "</tr>")
}

fn share_cell(ratio: Ratio, out: &mut String) -> fmt::Result {
    match ratio.percent() {
        Some(percent) => write!(
            out,
            "<td class=\"share\" data-rank=\"{percent:.5}\">{} <small>{}/{}</small>{}</td>",
            ratio.percent_text(),
            ratio.covered,
            ratio.total,
            ratio_bar(ratio),
        ),
        None => write!(out, "<td class=\"share faint\">-</td>"),
    }
}

fn amount_cell(class: &str, amount: u64, out: &mut String) -> fmt::Result {
    match amount {
        0 => write!(out, "<td class=\"amount faint\" data-rank=\"0\">0</td>"),
        _ => write!(
            out,
            "<td class=\"amount{class}\" data-rank=\"-{amount}\">{}</td>",
            grouped(amount)
        ),
    }
}
