//! What one instance of a function counted, less what the markers exclude.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::demangle::is_openmp_region;
use super::export::{Function, Region, RegionKind};
use super::files::{FileId, SourceFiles, Text};
use super::lines;
use super::waves::{DivergenceReader, UniformCounts};
use crate::binaries::mapping::{FunctionMapping, Term};
use crate::model::Span;
use crate::model::coverage::{Absorb, Branch, FileCoverage, Site};

/// A *part* is one of the function's `filenames`: its own text, or one use of a macro or included file.
pub struct InstanceReader<'a> {
    function: &'a Function,
    files: &'a SourceFiles<'a>,
    /// The file of each part.
    parts: Vec<FileId>,
    /// Where each part but its own is used.
    uses: HashMap<u32, &'a Region>,
    own_part: u32,
    pub body: Span,
}

/// What an instance has in one file.
pub struct InFile {
    pub regions: Vec<Region>,
    pub lines: BTreeMap<u32, u64>,
    pub excluded_lines: Vec<u32>,
}

impl<'a> InstanceReader<'a> {
    /// `None` if the function maps nothing.
    pub fn new(
        function: &'a Function,
        parts: Vec<FileId>,
        files: &'a SourceFiles<'a>,
    ) -> Option<Self> {
        let regions = || function.regions.iter();
        let expansions = regions().filter(|region| region.kind == RegionKind::Expansion);
        let uses: HashMap<_, _> = expansions
            .map(|region| (region.expanded_file, region))
            .collect();
        let first = regions().find(|region| !uses.contains_key(&region.file))?;
        // A constructor's initialisers come before its body. An OpenMP region may go on after its own.
        let own = regions()
            .filter(|region| region.file == first.file && region.kind <= RegionKind::Expansion);
        let last = own
            .map(|region| region.span)
            .max_by_key(|span| (span.end, Reverse(span.start)));
        let body = last
            .filter(|_| !is_openmp_region(&function.name))
            .unwrap_or(first.span);
        let is_whole = regions().all(|region| (region.file as usize) < parts.len());
        is_whole.then_some(Self {
            function,
            files,
            parts,
            uses,
            own_part: first.file,
            body,
        })
    }

    pub fn file(&self) -> FileId {
        self.parts[self.own_part as usize]
    }

    pub fn is_own(&self, part: u32) -> bool {
        part == self.own_part
    }

    fn text(&self, part: u32) -> Option<&'a Text> {
        self.files.text(*self.parts.get(part as usize)?)
    }

    /// The uses that lead to a part, from the innermost.
    fn uses_of(&self, part: u32) -> impl Iterator<Item = &'a Region> {
        let use_of = |part: u32| self.uses.get(&part).copied();
        std::iter::successors(use_of(part), move |inner| use_of(inner.file)).take(self.uses.len())
    }

    fn site(&self, part: u32, span: Span, ordinal: u32) -> Site {
        let mut way = Vec::from_iter(
            [span]
                .into_iter()
                .chain(self.uses_of(part).map(|region| region.span)),
        );
        way.reverse();
        Site {
            span: way.remove(0),
            inside_macros: way,
            ordinal,
        }
    }

    fn is_on_excluded_line(&self, part: u32, line: u32) -> bool {
        self.text(part)
            .is_some_and(|text| text.markers.lines.contains(&line))
    }

    fn is_used_on_excluded_line(&self, part: u32) -> bool {
        self.uses_of(part)
            .any(|region| self.is_on_excluded_line(region.file, region.span.start.0))
    }

    /// Whether all the code in a span is on excluded lines. Its braces need not be.
    fn is_excluded(&self, part: u32, span: Span) -> bool {
        let by_own_lines = self.text(part).is_some_and(|Text { syntax, markers }| {
            markers.lines.range(span.lines()).next().is_some()
                && span
                    .lines()
                    .all(|line| markers.lines.contains(&line) || !syntax.has_code(span, line))
        });
        by_own_lines || self.is_used_on_excluded_line(part)
    }

    fn is_branch_excluded(&self, part: u32, span: Span) -> bool {
        let uses = self.uses_of(part).map(|region| (region.file, region.span));
        let mut places = uses.chain([(part, span)]);
        places.any(|(part, span)| {
            self.text(part)
                .is_some_and(|text| text.markers.excludes_branches_on(span.start.0))
        })
    }

    /// As in lcov, a marker on a function's first line takes it out of the functions.
    pub fn is_function_excluded(&self) -> bool {
        self.is_on_excluded_line(self.own_part, self.body.start.0)
            || self.is_excluded(self.own_part, self.body)
    }

    /// Its lines in each file that is kept, with the macros that it uses.
    pub fn lines(&self) -> impl Iterator<Item = (FileId, InFile)> {
        let mut by_file: BTreeMap<FileId, Vec<Region>> = BTreeMap::new();
        for region in &self.function.regions {
            let file = self.parts[region.file as usize];
            if self.files.is_kept(file) && !self.is_used_on_excluded_line(region.file) {
                by_file.entry(file).or_default().push(*region);
            }
        }
        by_file.into_iter().map(|(file, regions)| {
            let text = self.files.text(file);
            let mut lines = lines::count(regions.clone(), text.map(|text| &text.syntax));
            let mut excluded_lines = Vec::new();
            if let Some(Text { syntax, markers }) =
                text.filter(|text| !text.markers.lines.is_empty())
            {
                excluded_lines.extend(lines.keys().filter(|line| markers.lines.contains(line)));
                // What is left of an excluded block is its braces.
                let blocks = regions
                    .iter()
                    .filter(|region| region.kind == RegionKind::Code && region.count == 0);
                for block in blocks.filter(|region| self.is_excluded(region.file, region.span)) {
                    let left = lines.range(block.span.lines());
                    let braces = left.filter(|&(&line, &count)| {
                        count == 0 && !syntax.has_code(Span::of_line(line), line)
                    });
                    excluded_lines.extend(braces.map(|(line, _)| line));
                }
                excluded_lines
                    .iter()
                    .for_each(|line| _ = lines.remove(line));
            }
            (
                file,
                InFile {
                    regions,
                    lines,
                    excluded_lines,
                },
            )
        })
    }

    /// Adds its regions, branches and decisions. `record` tells which arms cannot be taken, and with
    /// `uniform` which of them split waves.
    pub fn add_sites(
        &self,
        file: &mut FileCoverage,
        ordinal: u32,
        record: Option<&FunctionMapping>,
        uniform: Option<&UniformCounts>,
    ) {
        for region in &self.function.regions {
            if region.kind == RegionKind::Code && !self.is_excluded(region.file, region.span) {
                let site = self.site(region.file, region.span, ordinal);
                file.regions.entry(site).or_default().absorb(&region.count);
            }
        }

        let mut waves = record
            .zip(uniform)
            .map(|(record, uniform)| DivergenceReader::new(record, uniform));
        // The export keeps the record's order, and leaves out branches that are constant.
        let mut recorded = record.iter().flat_map(|record| &record.branches);
        for exported in &self.function.branches {
            let (part, span) = (exported.file, exported.span);
            let mut branch = Branch {
                arms: exported.counts.map(Some),
                divergence: None,
            };
            if let Some(&(.., terms)) = recorded.find(|branch| (branch.0, branch.1) == (part, span))
            {
                branch.arms =
                    [0, 1].map(|arm| branch.arms[arm].filter(|_| terms[arm] != Term::Zero));
                branch.divergence = waves
                    .as_mut()
                    .and_then(|reader| reader.divergence(part, span, terms, branch.arms));
            }
            if branch.arms != [None, None] && !self.is_branch_excluded(part, span) {
                file.branches
                    .entry(self.site(part, span, ordinal))
                    .or_default()
                    .absorb(&branch);
            }
        }

        for (part, span, conditions) in self.function.decisions() {
            if !self.is_branch_excluded(part, span) {
                file.decisions
                    .entry(self.site(part, span, ordinal))
                    .or_default()
                    .absorb(&conditions);
            }
        }
    }
}
