//! Reads what `llvm-cov export` says about one layer into the model.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::waves::{DivergenceReader, UniformCounts};
use crate::binaries::mapping::{FunctionMapping, Term};
use crate::model::Span;
use crate::model::coverage::{Absorb, Branch, Coverage, FunctionCoverage, FunctionId, Site};

#[derive(Deserialize)]
pub struct Export {
    pub data: [Data; 1],
}

#[derive(Deserialize)]
pub struct Data {
    pub files: Vec<ExportedFile>,
    #[serde(default)]
    pub functions: Vec<Instance>,
}

#[derive(Deserialize)]
pub struct ExportedFile {
    pub filename: String,
    segments: Vec<Segment>,
}

/// From this position on, until the next segment, code has this count.
#[derive(Clone, Copy, Deserialize)]
struct Segment {
    line: u32,
    _column: u32,
    count: u64,
    has_count: bool,
    starts_region: bool,
    is_gap: bool,
}

/// A function, or one instance of a template.
#[derive(Deserialize)]
pub struct Instance {
    pub name: String,
    count: u64,
    filenames: Vec<String>,
    regions: Vec<Region>,
    branches: Vec<BranchRegion>,
    #[serde(default)]
    mcdc_records: Vec<Vec<Value>>,
}

/// The export has these as lists, in the order of the fields.
#[derive(Deserialize)]
struct Region {
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    count: u64,
    file: u32,
    expanded_file: u32,
    kind: u32,
}

#[derive(Deserialize)]
struct BranchRegion {
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    true_count: u64,
    false_count: u64,
    file: u32,
    _expanded_file: u32,
    _kind: u32,
}

const CODE: u32 = 0;
const EXPANSION: u32 = 1;

impl Region {
    fn span(&self) -> Span {
        Span {
            start: (self.line, self.column),
            end: (self.end_line, self.end_column),
        }
    }
}

/// Where each macro expansion of a function is used, by the index of the expansion.
struct Expansions<'a>(HashMap<u32, &'a Region>);

impl Expansions<'_> {
    fn site(&self, mut file: u32, mut span: Span) -> Site {
        let mut inside_macros = Vec::new();
        while let Some(usage) = self.0.get(&file)
            && inside_macros.len() < self.0.len()
        {
            inside_macros.insert(0, span);
            (file, span) = (usage.file, usage.span());
        }
        Site {
            span,
            inside_macros,
        }
    }
}

/// The count, or 0 if it is negative. Counts are differences of counters, so one taken from a kernel
/// that is still running can be, and `llvm-cov` exports that as the largest count there is.
fn plausible(count: u64) -> u64 {
    if count >= i64::MAX as u64 { 0 } else { count }
}

impl ExportedFile {
    /// A line counts as often as the busiest region on it, as in `llvm-cov show`.
    pub fn lines(&self) -> BTreeMap<u32, u64> {
        let mut lines = BTreeMap::new();
        let mut carried: Option<Segment> = None;
        for segments in self
            .segments
            .chunk_by(|left, right| left.line == right.line)
        {
            let first = segments[0];
            let running = carried.filter(|segment| segment.has_count);
            if let Some(running) = running {
                lines.extend(
                    (running.line + 1..first.line).map(|line| (line, plausible(running.count))),
                );
            }
            let entries = || {
                segments
                    .iter()
                    .filter(|segment| segment.starts_region && segment.has_count)
            };
            let is_skipped = first.starts_region && !first.has_count;
            if entries().next().is_some() || (running.is_some() && !is_skipped) {
                let counts = entries().filter(|segment| !segment.is_gap).chain(&carried);
                lines.insert(
                    first.line,
                    counts
                        .map(|segment| plausible(segment.count))
                        .max()
                        .unwrap_or(0),
                );
            }
            carried = segments.last().copied();
        }
        lines
    }
}

impl Instance {
    fn expansions(&self) -> Expansions<'_> {
        let uses = self
            .regions
            .iter()
            .filter(|region| region.kind == EXPANSION);
        Expansions(uses.map(|region| (region.expanded_file, region)).collect())
    }

    /// The file that no macro leads to, and the function's place in it.
    pub fn place(&self) -> Option<(&str, Span)> {
        let expansions = self.expansions();
        let body = self
            .regions
            .iter()
            .find(|region| !expansions.0.contains_key(&region.file))?;
        Some((self.filenames.get(body.file as usize)?, body.span()))
    }

    /// Adds its regions, branches and decisions. `record` tells which arms cannot be taken, and with
    /// `uniform` which of them split waves.
    pub fn add_to(
        &self,
        coverage: &mut Coverage,
        record: Option<&FunctionMapping>,
        uniform: Option<&UniformCounts>,
        is_kernel: bool,
    ) {
        let Some((path, span)) = self.place() else {
            return;
        };
        let file = coverage.files.entry(path.to_owned()).or_default();
        let is_placeholder = self.count == 0 && self.regions.len() == 1;
        let name = super::demangle::demangled(&self.name);
        let instance = crate::model::coverage::Instance {
            count: plausible(self.count),
            is_kernel,
            is_template: name.contains('<'),
            name,
        };
        let function = FunctionCoverage {
            symbol: self.name.clone(),
            name: String::new(),
            count: plausible(self.count),
            is_placeholder,
            instances: (record
                .is_some()
                .then(|| (self.name.clone(), instance))
                .into_iter())
            .collect(),
        };
        let id = FunctionId { span, ordinal: 0 };
        file.functions.entry(id).or_default().absorb(&function);

        let expansions = self.expansions();
        for region in self.regions.iter().filter(|region| region.kind == CODE) {
            file.regions
                .entry(expansions.site(region.file, region.span()))
                .or_default()
                .absorb(&plausible(region.count));
        }

        let mut waves = record
            .zip(uniform)
            .map(|(record, uniform)| DivergenceReader::new(record, uniform));
        // The export keeps the record's order, and leaves out branches that are constant.
        let mut recorded = record.iter().flat_map(|record| &record.branches);
        for exported in &self.branches {
            let span = Span {
                start: (exported.line, exported.column),
                end: (exported.end_line, exported.end_column),
            };
            let mut branch = Branch {
                arms: [exported.true_count, exported.false_count]
                    .map(|count| Some(plausible(count))),
                divergence: None,
            };
            if let Some(&(source, span, terms)) =
                recorded.find(|branch| (branch.0, branch.1) == (exported.file, span))
            {
                branch.arms =
                    [0, 1].map(|arm| branch.arms[arm].filter(|_| terms[arm] != Term::Zero));
                branch.divergence = waves
                    .as_mut()
                    .and_then(|reader| reader.divergence(source, span, terms, branch.arms));
            }
            if branch.arms != [None, None] {
                file.branches
                    .entry(expansions.site(exported.file, span))
                    .or_default()
                    .absorb(&branch);
            }
        }

        for (source, span, conditions) in self
            .mcdc_records
            .iter()
            .filter_map(|fields| self.decision(fields))
        {
            file.decisions
                .entry(expansions.site(source, span))
                .or_default()
                .absorb(&conditions);
        }
    }

    /// An MC/DC record starts with its position, and its first list has a verdict for each condition.
    /// The third field before that list is the file. LLVM 18 to 20 write fewer fields and leave the
    /// file out, so there the region around the decision tells it.
    fn decision(&self, fields: &[Value]) -> Option<(u32, Span, Vec<bool>)> {
        let number = |index: usize| u32::try_from(fields.get(index)?.as_u64()?).ok();
        let span = Span {
            start: (number(0)?, number(1)?),
            end: (number(2)?, number(3)?),
        };
        let list = fields.iter().position(Value::is_array)?;
        let conditions = fields[list]
            .as_array()?
            .iter()
            .map(|shown| shown == true)
            .collect();
        let holds_it =
            |region: &&Region| region.span().start <= span.start && span.end <= region.span().end;
        let file = match list {
            ..=8 => self.regions.iter().find(holds_it)?.file,
            _ => number(list - 3)?,
        };
        Some((file, span, conditions))
    }
}
