//! The page of one source file.

use std::fmt::{self, Write};

use super::listing;
use super::page::{INDEX, Kind, cards, frame};
use super::tree::Node;
use super::unrun::{self, Unrun};
use crate::model::Report;
use crate::render::markup::Escaped;

pub fn write(
    report: &Report,
    path: &str,
    node: &Node,
    folders: &[&Node],
    unrun: &Unrun,
    out: &mut String,
) -> fmt::Result {
    let file = &report.total.files[path];
    frame(Kind::Source, node.path, out, |out| {
        write!(out, "<header><h1>")?;
        for folder in folders {
            let (anchor, name) = (folder.anchor(), Escaped(folder.name));
            write!(out, "<a href=\"../{INDEX}#{anchor}\">{name}</a>")?;
        }
        writeln!(
            out,
            "{}</h1><nav><a href=\"../{INDEX}\">← All files</a></nav></header>",
            Escaped(node.name)
        )?;
        cards(report, &node.totals, out)?;
        if report.changed_sources.contains(path) {
            writeln!(
                out,
                "<p class=\"note\">This file is newer than its binary, so the counts may stand beside the wrong lines.</p>"
            )?;
        }
        unrun::functions(file, out)?;
        unrun.write_file(path, out)?;
        match report.sources.read(path) {
            Ok(source) => listing::write(report, path, file, &source, out),
            Err(error) => writeln!(
                out,
                "<p class=\"note\">Cannot read the source: {}</p>",
                Escaped(&error.to_string())
            ),
        }
    })
}
