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

use super::markup::Escaped;
use crate::model::coverage::{FileCoverage, FunctionCoverage, on_line};
use crate::model::paths::common_directory;
use crate::model::{Metric, Ratio, Report, Span};

type Xml<'a> = Writer<&'a mut Vec<u8>>;
/// A file, with its path from the source root.
type Class<'a> = (&'a str, &'a FileCoverage);

pub fn document(report: &Report) -> Result<String> {
    let root = source_root(report);
    let mut packages: BTreeMap<&str, Vec<Class>> = BTreeMap::new();
    for (path, file) in &report.total.files {
        let path = path.strip_prefix(&root).unwrap_or(path);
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
            list(xml, "sources", [&root], |xml, root| {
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

/// CI services match file names against the checkout, which is where they run the report.
fn source_root(report: &Report) -> String {
    let paths = report.total.paths();
    let here = std::env::current_dir()
        .ok()
        .and_then(|path| Some(path.join("").to_str()?.to_owned()));
    here.filter(|here| paths.iter().any(|path| path.starts_with(here)))
        .unwrap_or_else(|| common_directory(&paths).to_owned())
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
    let rate = |ratio: Ratio| format!("{:.4}", ratio.percent().unwrap_or(100.0) / 100.0);
    [
        attribute("line-rate", rate(lines)),
        attribute("branch-rate", rate(branches)),
        attribute("complexity", 0),
    ]
}

fn branches_on(file: &FileCoverage, line: u32) -> Ratio {
    Ratio::of(on_line(&file.branches, line).flat_map(|(_, branch)| branch.verdicts()))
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

fn write_class(xml: &mut Xml, &(path, file): &Class) -> io::Result<()> {
    xml.create_element("class")
        .with_attributes([attribute("name", path), attribute("filename", path)])
        .with_attributes(rates(
            file.ratio(Metric::Lines),
            file.ratio(Metric::Branches),
        ))
        .write_inner_content(|xml| {
            list(xml, "methods", &file.functions, |xml, (id, function)| {
                // A method takes one line of the document, so its own writer does not indent.
                xml.write_indent()?;
                write_method(&mut Writer::new(xml.get_mut()), file, &id.span, function)
            })?;
            list(xml, "lines", &file.lines, |xml, (&line, &count)| {
                write_line(xml, line, count, branches_on(file, line))
            })
        })
        .map(drop)
}

fn write_method(
    xml: &mut Xml,
    file: &FileCoverage,
    span: &Span,
    function: &FunctionCoverage,
) -> io::Result<()> {
    let lines = || file.lines.range(span.lines());
    let branches = lines()
        .map(|(&line, _)| branches_on(file, line))
        .fold(Ratio::default(), Add::add);
    xml.create_element("method")
        .with_attributes([
            attribute("name", &function.name),
            attribute("signature", ""),
        ])
        .with_attributes(rates(
            Ratio::of(lines().map(|(_, &count)| count > 0)),
            branches,
        ))
        .write_inner_content(|xml| {
            list(xml, "lines", [span.start.0], |xml, line| {
                write_line(xml, line, function.count, Ratio::default())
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
            attribute("hits", count),
            attribute("branch", conditions.is_some()),
        ])
        .with_attributes(conditions)
        .write_empty()
        .map(drop)
}
