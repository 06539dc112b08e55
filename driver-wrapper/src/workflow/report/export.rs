//! Reads what `llvm-cov export` says about one side into the model.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::model::{Absorb, Branch, Coverage, Function, Site};
use super::waves::{self, UniformCounts};
use crate::workflow::formats::mapping::{self, Span};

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

/// Four numbers of position, the count, the file, the file it expands to, the kind.
#[derive(Deserialize)]
struct Region(u32, u32, u32, u32, u64, u32, u32, u32);

/// As a region, with a true and a false count.
#[derive(Deserialize)]
struct BranchRegion(
    u32,
    u32,
    u32,
    u32,
    u64,
    u64,
    u32,
    serde::de::IgnoredAny,
    serde::de::IgnoredAny,
);

const CODE: u32 = 0;
const EXPANSION: u32 = 1;

impl Region {
    fn span(&self) -> Span {
        Span {
            start: (self.0, self.1),
            end: (self.2, self.3),
        }
    }
}

/// Counts are differences of counters. One taken from a kernel that is still running can be
/// negative, which `llvm-cov` exports as the largest count there is.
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
    fn expansion_of(&self, file: u32) -> Option<&Region> {
        self.regions
            .iter()
            .find(|region| region.7 == EXPANSION && region.6 == file)
    }

    /// The file that no macro leads to, and the function's place in it.
    pub fn place(&self) -> Option<(&str, Span)> {
        let main =
            (0..self.filenames.len() as u32).find(|&file| self.expansion_of(file).is_none())?;
        let body = self.regions.iter().find(|region| region.5 == main)?;
        Some((&self.filenames[main as usize], body.span()))
    }

    fn site(&self, mut file: u32, mut span: Span) -> Site {
        let mut inside_macros = Vec::new();
        while let Some(expansion) = self
            .expansion_of(file)
            .filter(|_| inside_macros.len() < self.filenames.len())
        {
            inside_macros.insert(0, span);
            (file, span) = (expansion.5, expansion.span());
        }
        Site {
            span,
            inside_macros,
        }
    }

    pub fn add_to(
        &self,
        coverage: &mut Coverage,
        record: Option<&mapping::Function>,
        uniform: Option<&UniformCounts>,
    ) {
        let Some((path, span)) = self.place() else {
            return;
        };
        let file = coverage.files.entry(path.to_owned()).or_default();
        let is_placeholder = self.count == 0 && self.regions.len() == 1;
        let function = Function {
            symbol: self.name.clone(),
            name: String::new(),
            count: plausible(self.count),
            is_placeholder,
        };
        file.functions.entry(span).or_default().absorb(&function);

        for region in self.regions.iter().filter(|region| region.7 == CODE) {
            file.regions
                .entry(self.site(region.5, region.span()))
                .or_default()
                .absorb(&plausible(region.4));
        }

        let mut wave_use = record
            .zip(uniform)
            .map(|(record, uniform)| waves::Reader::new(record, uniform));
        // The export keeps the record's order, and leaves out branches that are constant.
        let mut recorded = record.iter().flat_map(|record| &record.branches);
        for exported in &self.branches {
            let span = Span {
                start: (exported.0, exported.1),
                end: (exported.2, exported.3),
            };
            let mut branch = Branch {
                arms: [exported.4, exported.5].map(|count| Some(plausible(count))),
                waves: None,
            };
            if let Some(&(source, span, terms)) =
                recorded.find(|branch| (branch.0, branch.1) == (exported.6, span))
            {
                branch.arms = [0, 1].map(|arm| branch.arms[arm].filter(|_| !terms[arm].is_zero()));
                branch.waves = wave_use
                    .as_mut()
                    .and_then(|reader| reader.branch(source, span, terms));
            }
            if branch.arms != [None, None] {
                file.branches
                    .entry(self.site(exported.6, span))
                    .or_default()
                    .absorb(&branch);
            }
        }

        for (site, conditions) in self
            .mcdc_records
            .iter()
            .filter_map(|fields| self.decision(fields))
        {
            file.decisions.entry(site).or_default().absorb(&conditions);
        }
    }

    /// The fields of an MC/DC record differ between releases. All start with the position, and the
    /// first list has a verdict for each condition.
    fn decision(&self, fields: &[Value]) -> Option<(Site, Vec<bool>)> {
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
            ..=8 => self.regions.iter().find(holds_it)?.5,
            _ => number(list - 3)?,
        };
        Some((self.site(file, span), conditions))
    }
}
