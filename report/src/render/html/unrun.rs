//! The kernels, template instances and functions that never ran.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::page::{Kind, file_page_path};
use crate::model::Report;
use crate::model::coverage::FileCoverage;
use crate::render::markup::Escaped;
use crate::render::names;
use crate::text::{counted, grouped};

/// A list folds what comes after this many entries.
const ENTRIES_IN_VIEW: usize = 4;
/// A name can take kilobytes, so the index leaves a template's further instances to its file's page.
const NAMES_IN_INDEX: usize = 30;

/// A kernel or a template, with those of its instances that never ran.
struct Entry<'a> {
    path: &'a str,
    line: u32,
    names: Vec<&'a str>,
    instances: usize,
    is_kernel: bool,
}

/// The entries of each file.
pub struct Unrun<'a>(BTreeMap<&'a str, Vec<Entry<'a>>>);

impl<'a> Unrun<'a> {
    pub fn of(report: &'a Report) -> Self {
        let instances: Vec<_> = report.total.unrun_instances().collect();
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for group in
            instances.chunk_by(|left, right| (left.path, left.id) == (right.path, right.id))
        {
            let first = &group[0];
            files.entry(first.path).or_default().push(Entry {
                path: first.path,
                line: first.id.span.start.0,
                names: (group.iter().map(|placed| placed.instance.name.as_str())).collect(),
                instances: first.function.instances.len(),
                is_kernel: first.instance.is_kernel,
            });
        }
        Self(files)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn write_all(&self, out: &mut String) -> fmt::Result {
        panels(self.0.values().flatten().collect(), Kind::Index, out)
    }

    pub fn write_file(&self, path: &str, out: &mut String) -> fmt::Result {
        let entries = self.0.get(path).into_iter().flatten();
        panels(entries.collect(), Kind::Source, out)
    }
}

/// Links to the functions of which no instance ran.
pub fn functions(file: &FileCoverage, out: &mut String) -> fmt::Result {
    let links: Vec<_> = (file.functions.iter())
        .filter(|(_, function)| function.count == 0)
        .map(|(id, function)| {
            format!(
                "<a href=\"#L{}\" title=\"{}\">{}</a>",
                id.span.start.0,
                Escaped(&function.name),
                Escaped(&names::brief(&function.name))
            )
        })
        .collect();
    match links.len() {
        0 => Ok(()),
        1..=ENTRIES_IN_VIEW => {
            writeln!(out, "<p class=\"note\">Never ran: {}</p>", links.join(", "))
        }
        many => writeln!(
            out,
            "<details class=\"note\"><summary>{} never ran</summary>{}</details>",
            counted(many, "function"),
            links.join(", ")
        ),
    }
}

fn panels(mut entries: Vec<&Entry>, page: Kind, out: &mut String) -> fmt::Result {
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.names.len()));
    let (kernels, templates): (Vec<&Entry>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.is_kernel);
    writeln!(out, "<div id=\"unrun\" class=\"panels\">")?;
    for (noun, entries) in [("kernel", kernels), ("template instance", templates)] {
        if entries.is_empty() {
            continue;
        }
        let names = entries.iter().map(|entry| entry.names.len()).sum();
        writeln!(out, "<section><h2>{} never ran</h2>", counted(names, noun))?;
        let (in_view, folded) = entries.split_at(entries.len().min(ENTRIES_IN_VIEW));
        in_view
            .iter()
            .try_for_each(|entry| entry.write(page, out))?;
        if !folded.is_empty() {
            let more = grouped(folded.len() as u64);
            writeln!(
                out,
                "<details class=\"more\"><summary>{more} more</summary>"
            )?;
            folded.iter().try_for_each(|entry| entry.write(page, out))?;
            writeln!(out, "</details>")?;
        }
        writeln!(out, "</section>")?;
    }
    writeln!(out, "</div>")
}

impl Entry<'_> {
    fn write(&self, page: Kind, out: &mut String) -> fmt::Result {
        let Self { path, line, .. } = *self;
        let (link, place, most_names) = match page {
            Kind::Index => {
                let name = path.rsplit('/').next().unwrap_or_default();
                (
                    file_page_path(path),
                    format!("{name}:{line}"),
                    NAMES_IN_INDEX,
                )
            }
            Kind::Source => (String::new(), format!("line {line}"), usize::MAX),
        };
        write!(
            out,
            "<details class=\"instances\"><summary><code>{}</code> ",
            Escaped(&names::brief(self.names[0]))
        )?;
        if self.instances > 1 {
            let (unrun, all) = (
                grouped(self.names.len() as u64),
                counted(self.instances, "instance"),
            );
            write!(out, "<small>{unrun} of {all}</small> ")?;
        }
        write!(
            out,
            "<a href=\"{link}#L{line}\">{}</a></summary><ul>",
            Escaped(&place)
        )?;
        for name in self.names.iter().take(most_names) {
            write!(out, "<li><code>{}</code></li>", Escaped(name))?;
        }
        if self.names.len() > most_names {
            let more = grouped((self.names.len() - most_names) as u64);
            write!(out, "<li><a href=\"{link}#unrun\">{more} more</a></li>")?;
        }
        writeln!(out, "</ul></details>")
    }
}
