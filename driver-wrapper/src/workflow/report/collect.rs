//! From binaries and raw profiles to the report: each layer goes through LLVM's tools, and the results add up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_profraw::Version;

use super::gaps::Gaps;
use super::layer::{self, Layer};
use super::matching::{self, Origin};
use super::measured::{Measured, export};
use super::model::{self, Absorb, Coverage, Report};
use super::source::Sources;
use super::{Arguments, insights, names, paths};
use crate::workflow::llvm::Need;
use crate::workflow::pool::{self, Pool, Skipped};
use crate::workflow::side::Side;
use crate::workflow::text::{a_few, counted};
use crate::workflow::{indexing, kind, progress, scratch_directory};
use crate::{jit, process};

pub fn report(arguments: &Arguments, sources: &Sources) -> Result<Report> {
    let scratch = scratch_directory()?;
    let (layers, gaps) = find_layers(arguments, scratch.path())?;
    let filter = &arguments.filter;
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
    let mut demangler = None;
    for part in &mut parts {
        let version = part.groups.first().map(|group| group.version);
        let version = version
            .or(part.layer.version)
            .map_or(any_version, Version::number);
        let need = Need {
            has_mcdc: part.layer.has_bitmaps,
            is_compiled_at_run_time: jit::is_saved(&part.layer.binary),
        };
        let tools = bar.suspend(|| arguments.llvm.tools_for_report(version, need))?;
        demangler = demangler.or_else(|| tools.sibling("llvm-cxxfilt"));
        let profile = scratch.path().join("layer.profdata");
        let skipped = indexing::merge(
            &pool,
            &part.groups,
            &tools,
            part.layer.correlation_option(),
            &profile,
            &bar,
        )?;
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
    sides
        .values_mut()
        .for_each(|coverage| names::demangle_all(coverage, demangler.as_deref()));
    let total = Coverage::sum(sides.values());
    ensure!(
        !total.files.is_empty(),
        "no source file is left to report on; check --include and --exclude, or add --include-system. \
         clang maps an installed library's headers only if built with --no-system-header-prefix=LIBRARY/"
    );

    let counts_lanes = |side: &Side| {
        side.is_device()
            && !parts
                .iter()
                .any(|part| part.layer.side == *side && part.has_hit_marks())
    };
    let gpu = Coverage::sum(
        sides
            .iter()
            .filter(|(side, _)| counts_lanes(side))
            .map(|(_, coverage)| coverage),
    );
    Ok(Report {
        short_paths: paths::short_names(&total.paths()),
        hottest_lines: insights::hottest_lines(&gpu, sources, arguments.outputs.top),
        divergent_branches: insights::divergent_branches(&gpu, sources, arguments.outputs.top),
        notes: (notes(&parts, system_files.len()).into_iter())
            .chain(gaps.notes())
            .collect(),
        unmeasured_binaries: gaps.unmeasured_binaries(),
        total,
        sides,
    })
}

fn find_layers(arguments: &Arguments, scratch: &Path) -> Result<(Vec<Layer>, Gaps)> {
    let compiled_at_run_time = jit::code_objects(&arguments.profiles.directory)?;
    ensure!(
        !arguments.binaries.is_empty() || !compiled_at_run_time.is_empty(),
        "name the executables, shared libraries or code objects to report on: gpu-pgo report BINARY…"
    );
    let (mut layers, mut gaps) = (Vec::new(), Gaps::default());
    for binary in arguments.binaries.iter().chain(&compiled_at_run_time) {
        layers.extend(layer::layers(binary, scratch, &mut gaps)?);
    }
    gaps.keep_sides(&arguments.filter);
    gaps.warn();
    ensure!(
        !layers.is_empty(),
        "without a coverage mapping there is nothing to report"
    );
    arguments
        .filter
        .check_sides(&layers.iter().map(|layer| &layer.side).collect())?;
    Ok((layers, gaps))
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
            Origin::Elsewhere if group.lacks_records && group.build_id.is_none() => {
                let cause = "it was written with profile correlation, and has no build id to tell its binary by; link with -Wl,--build-id";
                foreign.extend(pool.paths(group).map(|path| Skipped::new(path, cause)));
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
            "some {} profiles count only GPU code that these binaries do not map; unless that is system \
             headers, also name the libraries and code objects that hold it",
            a_few(unplaced_gpus)
        ));
    }
    Ok(parts)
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
            && !part.has_hit_marks()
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
            sides(&|part| part.has_hit_marks()),
            "built with single-byte counters, so a count only says that the code was reached.",
        ),
        (
            sides(&|part| part.layer.ignores_waves),
            "built with --counters=hit, which does not record divergence.",
        ),
        (
            sides(&|part| part.layer.is_sampled),
            "built with --sample, so counts are too low, and code that ran may show as missed.",
        ),
        (
            sides(&without_uniform),
            "divergence is not known, as the profiles have no uniform counters. They need raw profile version 11, which clang 23 writes.",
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
