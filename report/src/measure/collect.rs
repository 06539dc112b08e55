//! From binaries and raw profiles to the report: each layer goes through LLVM's tools, and the results add up.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_toolchain::llvm_tools::{CodeTraits, ToolFinder};
use gpu_pgo_toolchain::process;

use super::demangle::demangle_all;
use super::filter::Filter;
use super::layer::{self, Layer};
use super::matching::{self, Origin};
use super::measured::{MeasuredLayer, export};
use super::notes::notes;
use super::unmeasured::Unmeasured;
use crate::console::progress;
use crate::files::scratch_directory;
use crate::model::coverage::{self, Absorb, Coverage};
use crate::model::source::Sources;
use crate::model::{Report, Side, insights, paths};
use crate::profiles::pool::{self, Pool};
use crate::profiles::skipped::{Skipped, list_skipped};
use crate::profiles::{describe_kind, indexing};
use crate::text::a_few;

/// What to report on.
pub struct Request {
    pub binaries: Vec<Input>,
    /// The directory of the raw profiles.
    pub profiles: PathBuf,
    pub filter: Filter,
    pub tools: ToolFinder,
    /// How many hot lines and divergent branches to list.
    pub top: usize,
}

/// An executable, shared library or code object.
pub struct Input {
    pub path: PathBuf,
    pub is_compiled_at_run_time: bool,
}

/// Measures the binaries, and warns of the code and the profiles that it has to leave out.
pub fn report(request: &Request) -> Result<Report> {
    let scratch = scratch_directory()?;
    let (layers, unmeasured) = find_layers(request, scratch.path())?;
    let filter = &request.filter;
    let pool = Pool::read_some(&request.profiles)?;
    pool.list_skipped();
    let mut parts = assign_profiles(&pool, &layers, request)?;
    let any_version = parts
        .iter()
        .find_map(|part| Some(part.groups.first()?.version))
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
        let version = version.or(part.layer.version).unwrap_or(any_version);
        let code = CodeTraits {
            has_mcdc: part.layer.has_bitmaps,
            is_compiled_at_run_time: part.layer.is_compiled_at_run_time,
        };
        let tools = bar.suspend(|| request.tools.for_report(version, code))?;
        demangler = demangler.or_else(|| tools.sibling("llvm-cxxfilt"));
        let profile = scratch.path().join("layer.profdata");
        let skipped = indexing::index(
            &pool,
            &part.groups,
            &tools,
            part.layer.correlation_option(),
            &profile,
            &bar,
        )?;
        // A group with a refused file goes, or its uniform counters would count runs that the report lacks.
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
    list_skipped(&refused);

    coverage::trim_placeholders(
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
        .for_each(|coverage| demangle_all(coverage, demangler.as_deref()));
    let total = Coverage::sum(sides.values());
    ensure!(
        !total.files.is_empty(),
        "no source file is left to report on; check --include and --exclude, or add --include-system. \
         clang maps an installed library's headers only if built with --no-system-header-prefix=LIBRARY/"
    );

    // Hot lines and divergence come from the GPUs that count lanes.
    let counts_lanes = |side: &Side| {
        side.is_device()
            && !parts
                .iter()
                .any(|part| part.layer.side == *side && part.has_byte_counters())
    };
    let gpu = Coverage::sum(
        sides
            .iter()
            .filter(|(side, _)| counts_lanes(side))
            .map(|(_, coverage)| coverage),
    );
    let sources = Sources::default();
    Ok(Report {
        short_paths: paths::short_names(&total.paths()),
        hottest_lines: insights::hottest_lines(&gpu, &sources, request.top),
        divergent_branches: insights::divergent_branches(&gpu, &sources, request.top),
        notes: (notes(&parts, system_files.len()).into_iter())
            .chain(unmeasured.notes())
            .collect(),
        kernels_left_out: Default::default(),
        changed_sources: BTreeSet::new(),
        unmeasured_binaries: unmeasured.binaries(),
        total,
        sides,
        sources,
    })
}

fn find_layers(request: &Request, scratch: &Path) -> Result<(Vec<Layer>, Unmeasured)> {
    let (mut layers, mut unmeasured) = (Vec::new(), Unmeasured::default());
    for binary in &request.binaries {
        let found = layer::layers(&binary.path, scratch, &mut unmeasured)?;
        layers.extend(found.into_iter().map(|layer| Layer {
            is_compiled_at_run_time: binary.is_compiled_at_run_time,
            ..layer
        }));
    }
    unmeasured.keep_sides(&request.filter);
    unmeasured.warn();
    ensure!(
        !layers.is_empty(),
        "without a coverage mapping there is nothing to report"
    );
    request
        .filter
        .check_sides(&layers.iter().map(|layer| &layer.side).collect())?;
    Ok((layers, unmeasured))
}

/// Gives each layer its profiles, and warns of those that belong to none. It is an error if that is
/// all of them.
fn assign_profiles<'a>(
    pool: &'a Pool,
    layers: &'a [Layer],
    request: &Request,
) -> Result<Vec<MeasuredLayer<'a>>> {
    let mut parts: Vec<_> = layers
        .iter()
        .map(|layer| MeasuredLayer {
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
                    cause += &format!(", with {}", describe_kind(group.version));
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
    list_skipped(&foreign);
    if parts.iter().all(|part| part.groups.is_empty()) {
        bail!(
            "the profiles in {} come from another build or program than {}; {fix}",
            request.profiles.display(),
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
    unplaced_gpus.retain(|side| request.filter.keeps_side(side));
    if !unplaced_gpus.is_empty() {
        process::warn(format_args!(
            "some {} profiles count only GPU code that these binaries do not map; unless that is system \
             headers, also name the libraries and code objects that hold it",
            a_few(unplaced_gpus)
        ));
    }
    Ok(parts)
}
