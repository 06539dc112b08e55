//! From binaries and raw profiles to the report: each layer goes through LLVM's tools, and the results add up.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_toolchain::llvm_tools::{CodeTraits, ToolFinder};
use gpu_pgo_toolchain::process;

use super::filter::Filter;
use super::inventory::{Input, Inventory};
use super::layer::Layer;
use super::matching::{self, Origin};
use super::measured::MeasuredLayer;
use super::notes;
use super::tally::Tally;
use crate::binaries::Gap;
use crate::console::progress;
use crate::files::scratch_directory;
use crate::model::coverage::Coverage;
use crate::model::{Report, Side, insights, paths};
use crate::profiles::describe_kind;
use crate::profiles::pool::{self, Pool};
use crate::profiles::skipped::{Skipped, list_skipped};
use crate::text::a_few;

/// What to report on.
pub struct Request {
    pub binaries: Vec<Input>,
    /// The directories of the raw profiles.
    pub profiles: Vec<PathBuf>,
    pub filter: Filter,
    pub tools: ToolFinder,
    /// How many hot lines and divergent branches to list.
    pub top: usize,
}

/// Measures the binaries, and warns of the code and the profiles that it has to leave out.
pub fn report(request: &Request) -> Result<Report> {
    let (scratch, filter) = (scratch_directory()?, &request.filter);
    let Inventory {
        layers,
        mut files,
        outline,
        mut unmeasured,
        unmapped_names,
        unmapped_kernels,
        ..
    } = Inventory::of(&request.binaries, filter, scratch.path())?;
    unmeasured.warn();
    ensure!(
        !layers.is_empty(),
        "without a coverage mapping there is nothing to report"
    );
    filter.check_sides(&layers.iter().map(|layer| &layer.side).collect())?;

    let with_saved_code = layers
        .iter()
        .filter_map(|layer| layer.saved_in.as_deref()?.parent());
    let pool = Pool::read_all(&request.profiles, &with_saved_code.collect())?;
    pool.list_skipped();
    let mut left_out = BTreeSet::from_iter(pool.skipped.iter().map(|file| file.path.clone()));
    let mut parts = assign_profiles(&pool, &layers, &unmapped_names, request, &mut left_out)?;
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
    let (mut tally, mut refused) = (Tally::new(!unmeasured.has_gpu_code), Vec::new());
    let profile = scratch.path().join("layer.profdata");
    for part in &mut parts {
        let layer = part.layer;
        let version = part.groups.first().map(|group| group.version);
        let code = CodeTraits {
            has_mcdc: layer.has_bitmaps,
            is_compiled_at_run_time: layer.saved_in.is_some(),
        };
        let tools = bar.suspend(|| {
            request
                .tools
                .for_report(version.or(layer.version).unwrap_or(any_version), code)
        })?;
        tally.demangler.offer(|| tools.sibling("llvm-cxxfilt"));
        refused.extend(part.index(&pool, &tools, &profile, &bar)?);
        let functions = part.export(&tools, &profile)?;
        for kernel in bar.suspend(|| tally.add(part, &functions, &mut files, &outline))? {
            match layer.unlisted_kernels.contains(&kernel) {
                true => unmeasured.add(&layer.binary, Gap::NoMapping, layer.side.clone()),
                false => _ = tally.kernels_left_out.unmapped.insert(kernel),
            }
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    list_skipped(&refused);
    left_out.extend(refused.into_iter().map(|file| file.path));
    unmeasured.warn();
    let unmapped_kernels = unmapped_kernels
        .iter()
        .filter(|(side, _)| filter.keeps_side(side));
    tally
        .kernels_left_out
        .unmapped
        .extend(unmapped_kernels.map(|(_, kernel)| kernel));

    let sides = tally.finish(&files);
    let total = Coverage::sum(sides.values());
    ensure!(
        !total.files.is_empty(),
        "no source file is left to report on; check --include and --exclude, or add --include-system. \
         clang maps an installed library's headers only if built with --no-system-header-prefix=LIBRARY/"
    );
    let mut changed_sources = files.newer_than_their_binaries();
    changed_sources.extend(
        tally
            .shortened_files
            .iter()
            .map(|&file| files.path(file).to_owned()),
    );
    changed_sources.retain(|path| total.files.contains_key(path));
    let short_paths = paths::short_names(&total.paths());
    let changed = notes::on_changed_sources(&changed_sources, &short_paths);
    changed.iter().for_each(process::warn);
    let notes = (notes::on_sides(&parts).into_iter())
        .chain(notes::on_what_is_left_out(&tally, &files, &short_paths))
        .chain(unmeasured.notes())
        .chain(changed)
        .collect();

    // Hot lines and divergence come from the GPUs that count lanes.
    let marked = parts.iter().filter(|part| part.has_byte_counters());
    let marked: HashSet<&Side> = marked.map(|part| &part.layer.side).collect();
    let counting = sides
        .iter()
        .filter(|(side, _)| side.is_device() && !marked.contains(side));
    let gpu = Coverage::sum(counting.map(|(_, coverage)| coverage));
    let sources = files.sources;
    Ok(Report {
        short_paths,
        hottest_lines: insights::hottest_lines(&gpu, &sources, request.top),
        divergent_branches: insights::divergent_branches(&gpu, &sources, request.top),
        notes,
        kernels_left_out: tally.kernels_left_out.counted(),
        changed_sources,
        skipped_profiles: left_out,
        unmeasured_binaries: unmeasured.binaries(),
        total,
        sides,
        sources,
    })
}

/// Gives each layer its profiles, and warns of those that belong to none and adds them to `left_out`.
/// It is an error if that is all of them.
fn assign_profiles<'a>(
    pool: &'a Pool,
    layers: &'a [Layer],
    unmapped_names: &HashSet<u64>,
    request: &Request,
    left_out: &mut BTreeSet<PathBuf>,
) -> Result<Vec<MeasuredLayer<'a>>> {
    let mut parts = Vec::from_iter(layers.iter().map(|layer| MeasuredLayer {
        layer,
        groups: Vec::new(),
    }));
    let (mut foreign, mut unclear, mut unplaced_gpus) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (group, origin) in pool
        .groups
        .iter()
        .zip(matching::origins(&pool.groups, layers))
    {
        let skipped = |cause: String| {
            pool.paths(group)
                .map(move |path| Skipped::new(path, &cause))
        };
        match origin {
            Origin::Layer(layer) => parts[layer].groups.push(group),
            // Its image is there, and maps nothing.
            _ if group.side.is_device() && unmapped_names.contains(&group.names) => {}
            Origin::AnotherBuild(layer) => {
                let layer = &layers[layer];
                let mut cause = format!("it comes from another build than {}", layer.binary.display());
                if !layer.counts_as(group.version) {
                    cause += &format!(", with {}", describe_kind(group.version));
                }
                foreign.extend(skipped(cause));
            }
            Origin::Either(one, other) => unclear.extend(skipped(format!(
                "it fits the code of two sources, in {}, so neither gets its counts; build both with this gpu-pgo, \
                 link with -Wl,--build-id, and run them again",
                a_few(BTreeSet::from([one, other].map(|layer| layers[layer].binary.to_string_lossy())))
            ))),
            Origin::Elsewhere if group.lacks_records && group.build_id.is_none() => {
                let cause = "it was written with profile correlation, and has no build id to tell its binary by; link with -Wl,--build-id";
                foreign.extend(skipped(cause.to_owned()));
            }
            Origin::Elsewhere if group.side.is_device() && request.filter.keeps_side(&group.side) => {
                unplaced_gpus.insert(&group.side);
                left_out.extend(pool.paths(group).map(Path::to_owned));
            }
            Origin::Elsewhere => {}
        }
    }
    let fix = "run the current build again with `gpu-pgo run --clean`, or also name the binaries that wrote them";
    let has_foreign = !foreign.is_empty();
    let skipped = [foreign, unclear].concat();
    list_skipped(&skipped);
    if parts.iter().all(|part| part.groups.is_empty()) {
        let directories = a_few(request.profiles.iter().map(|directory| directory.display()));
        ensure!(
            has_foreign || skipped.is_empty(),
            "no profile in {directories} can be given to one binary"
        );
        bail!(
            "the profiles in {directories} come from another build or program than {}; {fix}",
            a_few(BTreeSet::from_iter(
                layers.iter().map(|layer| layer.binary.to_string_lossy())
            ))
        );
    }
    left_out.extend(skipped.into_iter().map(|file| file.path));
    if has_foreign {
        process::warn(format_args!(
            "the report leaves out the profiles of other builds; {fix}"
        ));
    }
    if !unplaced_gpus.is_empty() {
        process::warn(format_args!(
            "some {} profiles count only GPU code that these binaries do not map; also name the programs, \
             libraries and code objects that hold it",
            a_few(unplaced_gpus)
        ));
    }
    Ok(parts)
}
