//! The report as Cobertura XML: a package for each directory, a class for each file.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::ops::Add;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::name::QName;
use quick_xml::writer::Writer;

use super::arms::{self, Arm};
use super::markup::Escaped;
use super::names;
use crate::changes::Review;
use crate::model::coverage::FileCoverage;
use crate::model::{Metric, Ratio, Span};

/// Jenkins reads hits into a Java `int`, and takes more than this for none.
const MOST_HITS: u64 = i32::MAX as u64;

type Xml<'a> = Writer<&'a mut Vec<u8>>;
/// A file, with its path from the source root.
type Class<'a> = (&'a str, &'a FileCoverage);

pub fn document(review: &Review) -> Result<String> {
    let Review { report, root, .. } = review;
    let mut packages: BTreeMap<&str, Vec<Class>> = BTreeMap::new();
    for (path, file) in &report.total.files {
        let path = root.relative(path);
        let directory = path
            .rsplit_once('/')
            .map_or(".", |(directory, _)| directory);
        packages.entry(directory).or_default().push((path, file));
    }
    let (lines, branches) = (report.ratio(Metric::Lines), report.ratio(Metric::Branches));
    let mut bytes = Vec::new();
    let mut xml = Writer::new_with_indent(&mut bytes, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("coverage")
        .with_attributes(rates(lines, branches))
        .with_attributes([
            attribute("lines-covered", lines.covered),
            attribute("lines-valid", lines.total),
            attribute("branches-covered", branches.covered),
            attribute("branches-valid", branches.total),
            attribute("version", concat!("gpu-pgo ", env!("CARGO_PKG_VERSION"))),
            attribute(
                "timestamp",
                UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            ),
        ])
        .write_inner_content(|xml| {
            list(xml, "sources", [&root.prefix], |xml, root| {
                let text = BytesText::from_escaped(Escaped(root).to_string());
                xml.create_element("source")
                    .write_text_content(text)
                    .map(drop)
            })?;
            list(xml, "packages", &packages, |xml, (directory, classes)| {
                write_package(xml, directory, classes)
            })
        })?;
    Ok(String::from_utf8(bytes)? + "\n")
}

fn attribute(name: &'static str, value: impl Display) -> Attribute<'static> {
    Attribute {
        key: QName(name.as_bytes()),
        value: Escaped(&value.to_string()).to_string().into_bytes().into(),
    }
}

/// An element that holds what `write` makes of each item.
fn list<T>(
    xml: &mut Xml,
    name: &str,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Xml, T) -> io::Result<()>,
) -> io::Result<()> {
    xml.create_element(name)
        .write_inner_content(|xml| items.into_iter().try_for_each(|item| write(xml, item)))
        .map(drop)
}

fn rates(lines: Ratio, branches: Ratio) -> [Attribute<'static>; 3] {
    // Rounded down, so that 1 means all.
    let rate = |ratio: Ratio| {
        let parts = (ratio.covered * 10_000)
            .checked_div(ratio.total)
            .unwrap_or(10_000);
        format!("{}.{:04}", parts / 10_000, parts % 10_000)
    };
    [
        attribute("line-rate", rate(lines)),
        attribute("branch-rate", rate(branches)),
        attribute("complexity", 0),
    ]
}

fn write_package(xml: &mut Xml, directory: &str, classes: &[Class]) -> io::Result<()> {
    let ratio = |metric| {
        let ratios = classes.iter().map(|(_, file)| file.ratio(metric));
        ratios.fold(Ratio::default(), Add::add)
    };
    xml.create_element("package")
        .with_attribute(attribute("name", directory))
        .with_attributes(rates(ratio(Metric::Lines), ratio(Metric::Branches)))
        .write_inner_content(|xml| list(xml, "classes", classes, write_class))
        .map(drop)
}

/// A file's lines, and the arms that stand on them.
struct Lines<'a> {
    counts: &'a BTreeMap<u32, u64>,
    arms: BTreeMap<u32, Vec<Arm>>,
}

impl Lines<'_> {
    fn branches_on(&self, line: u32) -> Ratio {
        self.arms
            .get(&line)
            .map(|arms| arms::ratio(arms))
            .unwrap_or_default()
    }
}

fn write_class(xml: &mut Xml, &(path, file): &Class) -> io::Result<()> {
    let lines = Lines {
        counts: &file.lines,
        arms: arms::by_line(file),
    };
    // Jenkins refuses two methods of one name, such as a host function and its device overload.
    let names = file
        .functions
        .values()
        .map(|function| function.name.clone());
    let names = names::unique(names, |name, number| format!("{name} #{number}"));
    xml.create_element("class")
        .with_attributes([attribute("name", path), attribute("filename", path)])
        .with_attributes(rates(
            file.ratio(Metric::Lines),
            file.ratio(Metric::Branches),
        ))
        .write_inner_content(|xml| {
            list(
                xml,
                "methods",
                file.functions.iter().zip(&names),
                |xml, ((id, function), name)| {
                    // A method takes one line of the document, so its own writer does not indent.
                    xml.write_indent()?;
                    write_method(
                        &mut Writer::new(xml.get_mut()),
                        &lines,
                        id.span,
                        name,
                        function.count,
                    )
                },
            )?;
            list(xml, "lines", &file.lines, |xml, (&line, &count)| {
                write_line(xml, line, count, lines.branches_on(line))
            })
        })
        .map(drop)
}

fn write_method(
    xml: &mut Xml,
    lines: &Lines,
    span: Span,
    name: &str,
    calls: u64,
) -> io::Result<()> {
    let own = || lines.counts.range(span.lines());
    // A lambda that never ran may share its lines with code that did.
    let unless_unrun = |ratio: Ratio| Ratio {
        covered: if calls > 0 { ratio.covered } else { 0 },
        ..ratio
    };
    let branches = own().map(|(&line, _)| lines.branches_on(line));
    xml.create_element("method")
        .with_attributes([attribute("name", name), attribute("signature", "")])
        .with_attributes(rates(
            unless_unrun(Ratio::of(own().map(|(_, &count)| count > 0))),
            unless_unrun(branches.fold(Ratio::default(), Add::add)),
        ))
        .write_inner_content(|xml| {
            // GitLab and Codecov take a method's lines for the file's, so this one says no more than there.
            list(xml, "lines", own().next(), |xml, (&line, &count)| {
                write_line(
                    xml,
                    line,
                    calls.min(count),
                    unless_unrun(lines.branches_on(line)),
                )
            })
        })
        .map(drop)
}

fn write_line(xml: &mut Xml, line: u32, count: u64, branches: Ratio) -> io::Result<()> {
    let Ratio { covered, total } = branches;
    let conditions = (covered * 100).checked_div(total).map(|percent| {
        attribute(
            "condition-coverage",
            format_args!("{percent}% ({covered}/{total})"),
        )
    });
    xml.create_element("line")
        .with_attributes([
            attribute("number", line),
            attribute("hits", count.min(MOST_HITS)),
            attribute("branch", conditions.is_some()),
        ])
        .with_attributes(conditions)
        .write_empty()
        .map(drop)
}
