//! `gpu-pgo report`: one report of host and device code.

mod cobertura;
mod collect;
mod export;
mod filter;
mod gaps;
mod html;
mod insights;
mod json;
mod layer;
mod lcov;
mod markup;
mod matching;
mod measured;
mod model;
mod names;
mod paths;
mod ratio;
mod remarks;
mod source;
mod terminal;
mod waves;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use self::model::Report;
use self::ratio::Metric;
use self::source::Sources;
use super::{Profiles, llvm, text};
use crate::process;

#[derive(clap::Args)]
pub struct Arguments {
    /// The executables, shared libraries and code objects to report on
    #[arg(value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    #[command(flatten)]
    profiles: Profiles,
    #[command(flatten)]
    llvm: llvm::Finder,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    filter: filter::Filter,
    #[command(flatten)]
    thresholds: Thresholds,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct Outputs {
    /// Print this source file with its counts, in place of the table; the end of its path is enough
    #[arg(long, value_name = "FILE")]
    show: Vec<PathBuf>,
    /// Write an lcov tracefile; - is standard output
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write Cobertura XML; - is standard output
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write web pages, starting at DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// How many hot lines and divergent branches to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds")]
struct Thresholds {
    /// Exit with status 1 if less than N percent of the lines ran
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_lines: Option<f64>,
    /// The same for functions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_functions: Option<f64>,
    /// The same for regions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_regions: Option<f64>,
    /// The same for the arms of branches
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_branches: Option<f64>,
    /// The same for MC/DC conditions
    #[arg(long, value_name = "N", value_parser = parse_percent)]
    fail_under_mcdc: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("expected a percentage from 0 to 100")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let sources = Sources::default();
    let report = collect::report(&arguments, &sources)?;
    arguments.outputs.write(&report, &sources)?;
    let shortfalls = arguments.thresholds.shortfalls(&report);
    shortfalls
        .iter()
        .for_each(|shortfall| process::say(format_args!("error: {shortfall}")));
    Ok(if shortfalls.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

type Format = fn(&Report, &mut String) -> fmt::Result;

impl Outputs {
    fn write(&self, report: &Report, sources: &Sources) -> Result<()> {
        let formats: [(_, Format); 3] = [
            (&self.lcov, lcov::write),
            (&self.cobertura, cobertura::write),
            (&self.json, json::write),
        ];
        let mut printed = String::new();
        let mut written = Vec::new();
        for (path, format) in formats {
            match path {
                Some(path) if path == "-" || path == "/dev/stdout" => format(report, &mut printed)?,
                Some(path) => {
                    save(path, |out| format(report, out))?;
                    written.push(path.clone());
                }
                None => {}
            }
        }
        if let Some(directory) = &self.html {
            html::write(report, sources, directory)?;
            written.push(directory.join("index.html"));
        }
        for wanted in &self.show {
            let path = find_source(report, wanted)?;
            let source = sources.read(path).with_context(|| {
                format!("cannot read {path} (if the sources have moved, use --remap FROM=TO)")
            })?;
            printed += &terminal::annotated(report, path, &report.total.files[path], &source);
        }
        if printed.is_empty() {
            printed = terminal::summary(report);
        }
        text::print(&printed)?;
        written
            .iter()
            .for_each(|path| process::say(format_args!("wrote {}", path.display())));
        Ok(())
    }
}

fn save(path: &Path, render: impl FnOnce(&mut String) -> fmt::Result) -> Result<()> {
    let mut contents = String::new();
    render(&mut contents)?;
    super::replace_file(path, |temporary| {
        std::fs::write(temporary, contents)
            .with_context(|| format!("cannot write {}", path.display()))
    })
}

/// The file of the report that is `wanted`, or else the one whose path ends so.
fn find_source<'a>(report: &'a Report, wanted: &Path) -> Result<&'a str> {
    let paths = || report.total.files.keys().map(String::as_str);
    if let Ok(real) = wanted.canonicalize()
        && let Some(path) = paths().find(|path| {
            Path::new(path)
                .canonicalize()
                .is_ok_and(|path| path == real)
        })
    {
        return Ok(path);
    }
    match paths()
        .filter(|path| Path::new(path).ends_with(wanted))
        .collect::<Vec<_>>()[..]
    {
        [path] => Ok(path),
        [] => bail!(
            "the report has no file {}; it has {}",
            wanted.display(),
            text::a_few(paths().map(|path| report.short_path(path)))
        ),
        ref several => bail!(
            "{} could be {}; give more of the path",
            wanted.display(),
            text::a_few(several)
        ),
    }
}

impl Thresholds {
    fn shortfalls(&self, report: &Report) -> Vec<String> {
        let shortfall = |(metric, threshold): (Metric, Option<f64>)| {
            let (threshold, ratio, key) = (threshold?, report.total.ratio(metric), metric.key());
            match ratio.percent() {
                // Otherwise the gate would pass on a build that lost the flag.
                None if metric == Metric::Mcdc => Some(
                    "--fail-under-mcdc found no decision to measure; build with -fcoverage-mcdc"
                        .to_owned(),
                ),
                Some(percent) if percent < threshold => Some(format!(
                    "coverage of {key} is {} ({} of {}), below --fail-under-{key} {threshold}",
                    ratio.percent_text(),
                    ratio.covered,
                    ratio.total
                )),
                _ => None,
            }
        };
        let thresholds = [
            (Metric::Lines, self.fail_under_lines),
            (Metric::Functions, self.fail_under_functions),
            (Metric::Regions, self.fail_under_regions),
            (Metric::Branches, self.fail_under_branches),
            (Metric::Mcdc, self.fail_under_mcdc),
        ];
        let is_gated = thresholds.iter().any(|(_, threshold)| threshold.is_some());
        let unmeasured = report
            .unmeasured_binaries
            .iter()
            .filter(|_| is_gated)
            .map(|binary| {
                format!(
                    "no threshold is met while code in {} is not measured; --side can leave it out",
                    binary.display()
                )
            });
        let missed = thresholds.into_iter().filter_map(shortfall);
        missed.chain(unmeasured).collect()
    }
}
