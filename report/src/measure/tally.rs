//! Adds up the instances of each layer, by side.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use gpu_pgo_contract::llvm::section::MAPPING_FUNCTIONS;
use gpu_pgo_profraw::name_ref;

use super::demangle::{Demangler, plain_symbol};
use super::early_exits;
use super::export::{Function, Region, RegionKind};
use super::files::{FileId, SourceFiles};
use super::filter::Verdict;
use super::instance::{InFile, InstanceReader};
use super::kernels::{self, LeftOut};
use super::measured::MeasuredLayer;
use super::naming::{self, FunctionIds, LambdaOwners};
use super::nested::{self, Outline};
use crate::binaries::elf::Elf;
use crate::binaries::mapping;
use crate::model::coverage::{
    Absorb, Coverage, FileCoverage, FunctionCoverage, FunctionId, Instance,
};
use crate::model::{Side, Span};

/// What one layer or side counted in one file.
#[derive(Default)]
struct Counted {
    /// Its lines lack the two kinds below.
    coverage: FileCoverage,
    /// By line and function, the counts on lines where a function inside that one starts or ends.
    edges: BTreeMap<(u32, Span), u64>,
    /// The lines of each function that is mapped as one region, comments and all. Their counts are 0.
    placeholders: BTreeMap<Span, BTreeMap<u32, u64>>,
}

impl Absorb for Counted {
    fn absorb(&mut self, other: &Self) {
        self.coverage.absorb(&other.coverage);
        self.edges.absorb(&other.edges);
        self.placeholders.absorb(&other.placeholders);
    }
}

#[derive(Default)]
pub struct Tally {
    /// All GPU code is mapped, so a lambda that no side maps is one that nothing calls.
    is_all_mapped: bool,
    sides: BTreeMap<Side, BTreeMap<FileId, Counted>>,
    ids: FunctionIds,
    /// The edges on which the inner function has code.
    inner_code: HashSet<(FileId, u32)>,
    pub demangler: Demangler,
    pub system_files: HashSet<FileId>,
    pub kernels_left_out: LeftOut,
    /// The first lines of the lambdas and macros' arguments whose other lines have no count.
    pub uncounted_blocks: BTreeSet<(FileId, u32)>,
    /// The files that end before their mappings do.
    pub shortened_files: HashSet<FileId>,
}

/// One instance, as it is added.
struct Adding<'a> {
    reader: &'a InstanceReader<'a>,
    function: &'a Function,
    name: &'a str,
    is_placeholder: bool,
    files: &'a SourceFiles<'a>,
    outline: &'a Outline,
    owners: &'a LambdaOwners,
}

impl Tally {
    pub fn new(is_all_mapped: bool) -> Self {
        Self {
            is_all_mapped,
            ..Self::default()
        }
    }

    /// Returns the kernels of the layer that have no mapping.
    pub fn add(
        &mut self,
        part: &MeasuredLayer,
        functions: &[Function],
        files: &mut SourceFiles,
        outline: &Outline,
    ) -> Result<HashSet<u64>> {
        let layer = part.layer;
        let mut parts_of = |function: &Function| {
            Vec::from_iter(
                function
                    .filenames
                    .iter()
                    .map(|path| files.add(path, layer.saved_in.as_deref())),
            )
        };
        let parts = Vec::from_iter(functions.iter().map(&mut parts_of));
        let files = &*files;
        self.system_files.extend(
            parts
                .iter()
                .flatten()
                .filter(|&&file| files.verdict(file) == Verdict::System),
        );
        let reported = functions
            .iter()
            .zip(&parts)
            .filter(|(_, parts)| parts.iter().any(|&file| files.is_kept(file)));
        self.demangler
            .learn(reported.map(|(function, _)| &*function.name));

        let symbols = functions.iter().map(|function| &*function.name);
        let owners =
            &LambdaOwners::among(symbols.map(|symbol| (symbol, self.demangler.name(symbol))));

        let object = std::fs::read(&layer.object)?;
        let object = Elf::parse(&object)?;
        let mut records = HashMap::new();
        for record in object
            .sections(MAPPING_FUNCTIONS)
            .flat_map(mapping::records)
            .filter(|record| !record.is_placeholder())
        {
            records.entry(record.name_ref).or_insert(record);
        }
        let bodies = kernels::bodies(&layer.kernels, functions);
        let kernel_bodies: HashSet<_> = bodies.values().collect();
        let (uniform_counts, has_byte_counters) = (part.uniform_counts(), part.has_byte_counters());

        let mut counted: BTreeMap<FileId, Counted> = BTreeMap::new();
        for (function, parts) in functions.iter().zip(parts) {
            let name_ref = name_ref(&function.name);
            let record = records.get(&name_ref);
            let is_kept = parts.iter().any(|&file| files.is_kept(file));
            let decoded = record
                .filter(|_| is_kept)
                .and_then(|record| record.decode());
            // Single-byte counters cannot be subtracted from.
            let mended = (decoded.as_ref().filter(|_| !has_byte_counters))
                .and_then(|record| early_exits::mended(function, record, &parts, files, outline));
            let function = mended.as_ref().unwrap_or(function);
            let Some(reader) = &InstanceReader::new(function, parts, files) else {
                continue;
            };
            let (file, is_kernel) = (reader.file(), kernel_bodies.contains(&name_ref));
            let name = &self.demangler.name(&function.name).to_owned();
            // A name that is not UTF-8 finds no record.
            let is_placeholder =
                record.is_none() && function.count() == 0 && function.regions.len() == 1;
            let adding = Adding {
                reader,
                function,
                name,
                is_placeholder,
                files,
                outline,
                owners,
            };
            for (file, found) in reader.lines() {
                self.add_lines(&adding, file, found, counted.entry(file).or_default());
            }
            if is_kernel && files.verdict(file) == Verdict::System {
                let symbol = plain_symbol(&function.name).to_owned();
                *self
                    .kernels_left_out
                    .in_system_headers
                    .entry(symbol)
                    .or_default() |= function.count() > 0;
            }
            if files.is_kept(file) {
                let coverage = &mut counted.entry(file).or_default().coverage;
                let unit = layer
                    .functions
                    .get(&name_ref)
                    .map_or(file, |mapped| mapped.main_file);
                let id = self.add_function(&adding, is_kernel, files.path(unit), coverage);
                reader.add_sites(
                    coverage,
                    id.ordinal,
                    decoded.as_ref(),
                    uniform_counts.get(&name_ref),
                );
            }
        }
        if has_byte_counters {
            for file in counted.values_mut() {
                file.coverage.keep_only_hits();
                file.edges
                    .values_mut()
                    .for_each(|count| *count = u64::from(*count > 0));
            }
        }
        self.sides
            .entry(layer.side.clone())
            .or_default()
            .absorb(&counted);
        Ok(layer
            .kernels
            .iter()
            .copied()
            .filter(|kernel| !bodies.contains_key(kernel))
            .collect())
    }

    fn add_function(
        &mut self,
        adding: &Adding,
        is_kernel: bool,
        unit: &str,
        coverage: &mut FileCoverage,
    ) -> FunctionId {
        let &Adding {
            reader,
            function,
            name,
            is_placeholder,
            files,
            ..
        } = adding;
        let text = files.text(reader.file());
        let definition = text.and_then(|text| text.syntax.macro_around(reader.body.start.0));
        let id = self
            .ids
            .get(reader.file(), reader.body, name, definition.as_deref());
        if !reader.is_function_excluded() {
            let count = function.count();
            let instance = Instance {
                name: name.to_owned(),
                count,
                is_kernel,
                is_template: naming::is_template(name),
            };
            let key = adding.owners.instance_key(&function.name, name, unit);
            coverage
                .functions
                .entry(id)
                .or_default()
                .absorb(&FunctionCoverage {
                    symbol: function.name.clone(),
                    name: name.to_owned(),
                    count,
                    is_placeholder,
                    instances: BTreeMap::from_iter((!is_placeholder).then_some((key, instance))),
                });
        }
        id
    }

    /// The lines of the functions inside an instance are not its own.
    fn add_lines(
        &mut self,
        adding: &Adding,
        file: FileId,
        mut found: InFile,
        counted: &mut Counted,
    ) {
        let syntax = adding.files.text(file).map(|text| &text.syntax);
        counted
            .coverage
            .excluded_lines
            .extend(&found.excluded_lines);
        if syntax.is_some_and(|syntax| found.lines.keys().next_back() > Some(&syntax.line_count()))
        {
            self.shortened_files.insert(file);
        }
        if adding.is_placeholder {
            counted
                .placeholders
                .entry(adding.reader.body)
                .or_default()
                .extend(found.lines);
            return;
        }
        for (part, extent) in extents(&found.regions) {
            let mut inner = Vec::from_iter(adding.outline.inside(file, extent));
            let mut uncounted = Vec::new();
            if adding.reader.is_own(part) {
                // A constructor that one unit did not emit is mapped there by its body alone.
                inner.retain(|inner| inner.end < extent.end);
                uncounted =
                    self.add_unmapped_blocks(adding, extent, &mut inner, &mut found, counted);
            }
            for span in inner.iter().chain(&uncounted) {
                found
                    .lines
                    .extract_if(span.inner_lines(), |_, _| true)
                    .for_each(drop);
            }
            for span in inner {
                for line in [span.start.0, span.end.0] {
                    if let Some(count) = found.lines.remove(&line) {
                        counted
                            .edges
                            .entry((line, extent))
                            .or_default()
                            .absorb(&count);
                    }
                    if syntax.map_or(span.start.0 == span.end.0, |syntax| {
                        syntax.has_code(span, line)
                    }) {
                        self.inner_code.insert((file, line));
                    }
                }
            }
        }
        counted.coverage.lines.absorb(&found.lines);
    }

    /// A lambda that is only stored never ran. Any other block may be a macro's argument, or be
    /// evaluated by the compiler, so its lines get no count. The first kind joins `inner`, and the
    /// other is returned.
    fn add_unmapped_blocks(
        &mut self,
        adding: &Adding,
        extent: Span,
        inner: &mut Vec<Span>,
        found: &mut InFile,
        counted: &mut Counted,
    ) -> Vec<Span> {
        let file = adding.reader.file();
        let Some(text) = adding.files.text(file) else {
            return Vec::new();
        };
        let blocks = nested::unmapped_blocks(&text.syntax, extent, &found.regions, inner);
        let mut uncounted = Vec::new();
        for block in &blocks {
            let span = block.body;
            // It has none in a branch that the preprocessor or `if constexpr` dropped.
            let lines =
                BTreeMap::from_iter(found.lines.range(span.lines()).map(|(&line, _)| (line, 0)));
            let is_stored =
                self.is_all_mapped && block.parenthesis.is_none_or(|place| place < extent.start);
            if !is_stored {
                let (first, last) = (span.start.0, span.end.0);
                let ends_in_code = first < last
                    && text.syntax.has_code(span, last)
                    && found.lines.remove(&last).is_some();
                if ends_in_code || lines.range(span.inner_lines()).next().is_some() {
                    self.uncounted_blocks.insert((file, first));
                }
                uncounted.push(span);
                continue;
            }
            inner.push(span);
            if lines.contains_key(&span.start.0) {
                counted.placeholders.entry(span).or_default().extend(lines);
                counted
                    .coverage
                    .functions
                    .entry(FunctionId { span, ordinal: 0 })
                    .or_default()
                    .absorb(&FunctionCoverage {
                        symbol: format!("{}.lambda.{}", adding.function.name, span.start.0),
                        name: format!("{}::{{lambda}}", adding.name),
                        is_placeholder: true,
                        ..FunctionCoverage::default()
                    });
            }
        }
        uncounted
    }

    /// Settles the lines that needed every side to be known.
    pub fn finish(&mut self, files: &SourceFiles) -> BTreeMap<Side, Coverage> {
        let mut by_file: BTreeMap<FileId, Vec<(Side, Counted)>> = BTreeMap::new();
        let mut sides = BTreeMap::new();
        for (side, counted) in std::mem::take(&mut self.sides) {
            for (file, counted) in counted {
                by_file
                    .entry(file)
                    .or_default()
                    .push((side.clone(), counted));
            }
            sides.insert(side, Coverage::default());
        }
        for (file, mut all) in by_file {
            add_placeholders(&mut all);
            add_edges(&mut all, |line| self.inner_code.contains(&(file, line)));
            for (side, counted) in all
                .into_iter()
                .filter(|(_, counted)| !counted.coverage.lines.is_empty())
            {
                let side = sides.entry(side).or_default();
                side.files
                    .entry(files.path(file).to_owned())
                    .or_default()
                    .absorb(&counted.coverage);
            }
        }
        sides
    }
}

/// From the start to the end of the code of each part.
fn extents(regions: &[Region]) -> BTreeMap<u32, Span> {
    let mut spans: BTreeMap<u32, Vec<Span>> = BTreeMap::new();
    for region in regions
        .iter()
        .filter(|region| region.kind <= RegionKind::Expansion)
    {
        spans.entry(region.file).or_default().push(region.span);
    }
    spans
        .into_iter()
        .filter_map(|(part, spans)| Some((part, Span::around(spans)?)))
        .collect()
}

/// Where some side has a placeholder's real mapping, that tells which of its lines are code.
fn add_placeholders(sides: &mut [(Side, Counted)]) {
    let (mut emitted, mut code) = (HashSet::new(), HashSet::new());
    for (
        _,
        Counted {
            coverage, edges, ..
        },
    ) in sides.iter()
    {
        let functions = coverage.functions.iter();
        emitted.extend(
            functions
                .filter(|(_, function)| !function.is_placeholder)
                .map(|(id, _)| id.span),
        );
        code.extend(
            coverage
                .lines
                .keys()
                .copied()
                .chain(edges.keys().map(|&(line, _)| line)),
        );
    }
    for (
        _,
        Counted {
            coverage,
            placeholders,
            ..
        },
    ) in sides
    {
        let functions = coverage.functions.iter();
        let emitted_here = HashSet::<Span>::from_iter(
            functions
                .filter(|(_, function)| !function.is_placeholder)
                .map(|(id, _)| id.span),
        );
        for (span, lines) in placeholders
            .iter()
            .filter(|(span, _)| !emitted_here.contains(span))
        {
            for &line in lines
                .keys()
                .filter(|line| !emitted.contains(span) || code.contains(line))
            {
                coverage.lines.entry(line).or_default();
            }
        }
    }
}

/// A line that two functions share counts as often as the busier. But if the inner one has code there
/// that never ran, as a lambda of one line may, the outer one does not cover it.
fn add_edges(sides: &mut [(Side, Counted)], has_inner_code: impl Fn(u32) -> bool) {
    let lines = sides
        .iter()
        .flat_map(|(_, counted)| counted.edges.keys().map(|&(line, _)| line));
    let is_missed = |line: &u32| {
        let counts = sides
            .iter()
            .filter_map(|(_, counted)| counted.coverage.lines.get(line));
        has_inner_code(*line) && counts.max() == Some(&0)
    };
    let missed: HashSet<_> = lines.filter(is_missed).collect();
    for (
        _,
        Counted {
            coverage, edges, ..
        },
    ) in sides
    {
        for (&(line, _), &count) in edges.iter().filter(|((line, _), _)| !missed.contains(line)) {
            let own = coverage.lines.entry(line).or_default();
            *own = count.max(*own);
        }
    }
}
