//! From binaries and raw profiles to the report: each layer goes through LLVM's tools, and the results add up.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::export::Export;
use super::filter::{Filter, Verdict};
use super::layer::{self, Layer};
use super::matching::{self, Origin};
use super::model::{self, Absorb, Coverage, Report};
use super::source::Sources;
use super::waves::UniformCounts;
use super::{Arguments, insights, names};
use crate::workflow::formats::mapping::name_ref;
use crate::workflow::llvm::Tools;
use crate::workflow::pool::{self, Group, Pool, Skipped};
use crate::workflow::side::Side;
use crate::workflow::text::{a_few, counted};
use crate::workflow::{indexing, kind, progress, scratch_directory};
use crate::{jit, process};

/// A layer, the profiles that belong to it, and what they say.
struct Measured<'a> {
    layer: &'a Layer,
    groups: Vec<&'a Group>,
    coverage: Coverage,
}

pub fn report(arguments: &Arguments, sources: &Sources) -> Result<Report> {
    let scratch = scratch_directory()?;
    let compiled_at_run_time = jit::code_objects(&arguments.profiles.directory)?;
    ensure!(
        !arguments.binaries.is_empty() || !compiled_at_run_time.is_empty(),
        "name the executables, shared libraries or code objects to report on: gpu-pgo report BINARY…"
    );
    let mut layers = Vec::new();
    for binary in arguments.binaries.iter().chain(&compiled_at_run_time) {
        layers.extend(layer::layers(binary, scratch.path())?);
    }
    ensure!(
        !layers.is_empty(),
        "without a coverage mapping there is nothing to report"
    );
    let filter = &arguments.filter;
    ensure!(
        layers.iter().any(|layer| filter.keeps_side(&layer.side)),
        "--side {} leaves nothing; the binaries have code for {}",
        filter.side.join(","),
        layers
            .iter()
            .map(|layer| layer.side.name())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(", ")
    );
    let pool = Pool::read_some(&arguments.profiles.directory)?;
    pool::list_skipped(&pool.skipped);
    let mut parts = assign_profiles(&pool, &layers, arguments)?;
    let any_version = parts
        .iter()
        .find_map(|part| Some(part.groups.first()?.version.number()))
        .context("no profile fits")?;
    parts.retain(|part| filter.keeps_side(&part.layer.side));

    let bar = progress(
        parts
            .iter()
            .map(|part| 1 + pool::file_count(&part.groups))
            .sum(),
        "mapping",
    );
    let (mut refused, mut system_files) = (Vec::new(), BTreeSet::new());
    for part in &mut parts {
        let version = part
            .groups
            .first()
            .map_or(any_version, |group| group.version.number());
        let tools = bar.suspend(|| arguments.llvm.tools(version))?;
        let profile = scratch.path().join("layer.profdata");
        let skipped = indexing::merge(&pool, &part.groups, &tools, &profile, &bar)?;
        // Their uniform counters would count runs that the report lacks.
        part.groups.retain(|group| {
            !pool
                .paths(group)
                .any(|path| skipped.iter().any(|file| file.path == path))
        });
        refused.extend(skipped);
        part.read(
            &export(part.layer, &tools, &profile)?,
            filter,
            &mut system_files,
        );
        bar.inc(1);
    }
    bar.finish_and_clear();
    pool::list_skipped(&refused);

    model::trim_placeholders(
        &mut parts
            .iter_mut()
            .map(|part| &mut part.coverage)
            .collect::<Vec<_>>(),
    );
    let mut sides: BTreeMap<Side, Coverage> = BTreeMap::new();
    for part in &parts {
        sides
            .entry(part.layer.side.clone())
            .or_default()
            .files
            .absorb(&part.coverage.files);
    }
    let demangler = arguments.llvm.tools(any_version)?.sibling("llvm-cxxfilt");
    sides
        .values_mut()
        .for_each(|coverage| names::demangle_all(coverage, demangler.as_deref()));
    let total = Coverage::sum(sides.values());
    ensure!(
        !total.files.is_empty(),
        "no source file is left to report on; check --include and --exclude, or add --include-system"
    );

    let counts_lanes = |side: &Side| {
        side.is_device()
            && !parts
                .iter()
                .any(|part| part.layer.side == *side && part.is_hit_mode())
    };
    let gpu = Coverage::sum(
        sides
            .iter()
            .filter(|(side, _)| counts_lanes(side))
            .map(|(_, coverage)| coverage),
    );
    Ok(Report {
        root: common_directory(total.files.keys()),
        hottest_lines: insights::hottest_lines(&gpu, sources, arguments.outputs.top),
        divergent_branches: insights::divergent_branches(&gpu, sources, arguments.outputs.top),
        notes: notes(&parts, system_files.len()),
        total,
        sides,
    })
}

/// Says which profiles belong to none of the layers. It is an error if that is all of them.
fn assign_profiles<'a>(
    pool: &'a Pool,
    layers: &'a [Layer],
    arguments: &Arguments,
) -> Result<Vec<Measured<'a>>> {
    let mut parts: Vec<_> = layers
        .iter()
        .map(|layer| Measured {
            layer,
            groups: Vec::new(),
            coverage: Coverage::default(),
        })
        .collect();
    let (mut foreign, mut unplaced_gpus) = (Vec::new(), BTreeSet::new());
    for (group, origin) in pool
        .groups
        .iter()
        .zip(matching::origins(&pool.groups, layers))
    {
        match origin {
            Origin::Layer(layer) => parts[layer].groups.push(group),
            Origin::AnotherBuild(layer) => {
                let layer = &layers[layer];
                let mut cause = format!(
                    "it comes from another build than {}",
                    layer.binary.display()
                );
                if !layer.counts_as(group.version) {
                    cause += &format!(", with {}", kind::describe(group.version));
                }
                foreign.extend(pool.paths(group).map(|path| Skipped::new(path, &cause)));
            }
            Origin::Elsewhere if group.side.is_device() => _ = unplaced_gpus.insert(&group.side),
            Origin::Elsewhere => {}
        }
    }
    let fix = "run the current build again with `gpu-pgo run --clean`, or also name the binaries that wrote them";
    pool::list_skipped(&foreign);
    if parts.iter().all(|part| part.groups.is_empty()) {
        bail!(
            "the profiles in {} come from another build or program than {}; {fix}",
            arguments.profiles.directory.display(),
            a_few(
                layers
                    .iter()
                    .map(|layer| layer.binary.to_string_lossy())
                    .collect::<BTreeSet<_>>()
            )
        );
    }
    if !foreign.is_empty() {
        process::warn(format_args!(
            "the report leaves out the profiles of other builds; {fix}"
        ));
    }
    unplaced_gpus.retain(|side| arguments.filter.keeps_side(side));
    if !unplaced_gpus.is_empty() {
        process::warn(format_args!(
            "some {} profiles count GPU code that is not in these binaries; to see it, also name the \
             libraries and code objects that hold it",
            a_few(unplaced_gpus)
        ));
    }
    Ok(parts)
}

fn export(layer: &Layer, tools: &Tools, profile: &Path) -> Result<Export> {
    let mut command = Command::new(tools.cov()?);
    command
        .args(["export", "-skip-expansions", "-instr-profile"])
        .arg(profile);
    for object in &layer.objects {
        command.arg("-object").arg(object);
    }
    let cannot_map = || {
        format!(
            "llvm-cov cannot map the {} code of {} (it has to be as new as the compiler)",
            layer.side,
            layer.binary.display()
        )
    };
    let output = process::capture(&mut command).with_context(cannot_map)?;
    serde_json::from_str(&String::from_utf8_lossy(&output.stdout)).with_context(cannot_map)
}

impl Measured<'_> {
    fn is_hit_mode(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.version.has_byte_counters())
    }

    fn uniform_counts(&self) -> HashMap<u64, UniformCounts> {
        let mut counts: HashMap<_, UniformCounts> = HashMap::new();
        for function in self.groups.iter().flat_map(|group| &group.functions) {
            if !function.uniform_counters.is_empty() {
                counts
                    .entry(function.name_ref)
                    .or_default()
                    .add(&function.counters, &function.uniform_counters);
            }
        }
        counts
    }

    fn read(&mut self, export: &Export, filter: &Filter, system_files: &mut BTreeSet<String>) {
        let [data] = &export.data;
        let mut coverage = Coverage::default();
        let mut kept = HashMap::new();
        for file in &data.files {
            let path = filter.remapped(&file.filename);
            match filter.judge(&path) {
                Verdict::Keep => {
                    coverage
                        .files
                        .entry(file.filename.clone())
                        .or_default()
                        .lines = file.lines();
                    kept.insert(file.filename.as_str(), path);
                }
                Verdict::System => _ = system_files.insert(path),
                Verdict::Filtered => {}
            }
        }
        let uniform_counts = self.uniform_counts();
        for instance in &data.functions {
            let Some((path, span)) = instance.place().filter(|(path, _)| kept.contains_key(path))
            else {
                continue;
            };
            let name = name_ref(&instance.name);
            if self.layer.borrowed_functions.contains(&name) {
                let lines = &mut coverage.files.entry(path.to_owned()).or_default().lines;
                lines
                    .extract_if(span.lines(), |_, count| *count == 0)
                    .for_each(drop);
            } else {
                let record = self
                    .layer
                    .functions
                    .get(&name)
                    .and_then(|record| record.decode());
                instance.add_to(&mut coverage, record.as_ref(), uniform_counts.get(&name));
            }
        }
        for (path, mut file) in coverage
            .files
            .into_iter()
            .filter(|(_, file)| !file.lines.is_empty())
        {
            if self.is_hit_mode() {
                file.keep_only_hits();
            }
            self.coverage
                .files
                .entry(kept[path.as_str()].clone())
                .or_default()
                .absorb(&file);
        }
    }
}

fn common_directory<'a>(mut paths: impl Iterator<Item = &'a String>) -> String {
    let directory_of = |path: &'a str| path.rfind('/').map_or("", |slash| &path[..=slash]);
    let mut common = paths.next().map_or("", |path| directory_of(path));
    for path in paths {
        while !path.starts_with(common) {
            common = directory_of(&common[..common.len() - 1]);
        }
    }
    if common == "/" {
        String::new()
    } else {
        common.to_owned()
    }
}

fn notes(parts: &[Measured], system_files: usize) -> Vec<String> {
    let sides = |holds: &dyn Fn(&Measured) -> bool| -> BTreeSet<&str> {
        parts
            .iter()
            .filter(|part| holds(part))
            .map(|part| part.layer.side.name())
            .collect()
    };
    let profiled = sides(&|part| !part.groups.is_empty());
    let without_uniform = |part: &Measured| {
        part.layer.side.is_device()
            && !part.is_hit_mode()
            && part
                .groups
                .iter()
                .any(|group| !group.has_uniform_counters())
    };
    let by_side = [
        (
            &sides(&|_| true) - &profiled,
            "no profile was found, so this code shows as never run. `gpu-pgo doctor BINARY` tells why.",
        ),
        (
            sides(&|part| part.is_hit_mode()),
            "built with --counters=hit, so a count only says that the code was reached.",
        ),
        (
            sides(&|part| part.layer.is_sampled),
            "built with --sample, so counts are too low, and code that ran may show as missed.",
        ),
        (
            sides(&without_uniform),
            "divergence is not known, as the profiles have no uniform counters. They need clang 23.",
        ),
    ];
    let mut notes: Vec<_> = by_side
        .into_iter()
        .filter(|(sides, _)| !sides.is_empty())
        .map(|(sides, note)| format!("{}: {note}", Vec::from_iter(sides).join(", ")))
        .collect();
    if system_files > 0 {
        notes.push(format!(
            "{} left out; --include-system or --include shows them.",
            counted(system_files, "system header")
        ));
    }
    notes
}
