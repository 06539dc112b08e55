//! What a reader must know to read the numbers rightly.

use std::collections::{BTreeSet, HashMap};

use gpu_pgo_profraw::Version;

use super::files::SourceFiles;
use super::measured::MeasuredLayer;
use super::tally::Tally;
use crate::text::{a_few, counted};

pub fn on_sides(parts: &[MeasuredLayer]) -> Vec<String> {
    let sides = |holds: &dyn Fn(&MeasuredLayer) -> bool| -> BTreeSet<&str> {
        parts
            .iter()
            .filter(|part| holds(part))
            .map(|part| part.layer.side.name())
            .collect()
    };
    let profiled = sides(&|part| !part.groups.is_empty());
    let without_uniform = |part: &MeasuredLayer| {
        part.layer.side.is_device()
            && !part.has_byte_counters()
            && part
                .groups
                .iter()
                .any(|group| !group.has_uniform_counters())
    };
    let needs_uniform_counters = format!(
        "divergence is not known, as the profiles have no uniform counters. They need raw profile version {}, which clang 23 writes.",
        Version::FIRST_WITH_UNIFORM_COUNTERS
    );
    let by_side = [
        (
            &sides(&|_| true) - &profiled,
            "no profile was found, so this code shows as never run. `gpu-pgo doctor BINARY` tells why.",
        ),
        (
            sides(&|part| part.has_byte_counters()),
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
        (sides(&without_uniform), &needs_uniform_counters),
    ];
    by_side
        .into_iter()
        .filter(|(sides, _)| !sides.is_empty())
        .map(|(sides, note)| format!("{}: {note}", Vec::from_iter(sides).join(", ")))
        .collect()
}

pub fn on_what_is_left_out(
    tally: &Tally,
    files: &SourceFiles,
    short_paths: &HashMap<String, String>,
) -> Vec<String> {
    let (mut notes, kernels) = (Vec::new(), tally.kernels_left_out.counted());
    if !tally.system_files.is_empty() {
        let theirs = kernels.in_system_headers;
        let with_kernels = match theirs.total {
            0 => String::new(),
            total => format!(
                ", with {} of which {} ran",
                counted(total as usize, "kernel"),
                theirs.covered
            ),
        };
        notes.push(format!(
            "{} left out{with_kernels}; --include-system or --include shows them.",
            counted(tally.system_files.len(), "system header")
        ));
    }
    if kernels.unmapped > 0 {
        notes.push(format!(
            "{} left out, since clang maps none in a system header; lambdas and functors that are passed \
             to them are counted as functions. --no-system-header-prefix=LIBRARY/ in the build maps a library's.",
            counted(kernels.unmapped, "kernel")
        ));
    }
    let blocks = tally.uncounted_blocks.iter();
    let places = Vec::from_iter(blocks.filter_map(|&(file, line)| {
        Some(format!("{}:{line}", short_paths.get(files.path(file))?))
    }));
    if !places.is_empty() {
        notes.push(format!(
            "the lines of {} have no count ({}), since clang maps no statement in a macro's arguments, and no lambda that is not compiled.",
            counted(places.len(), "block"),
            a_few(&places)
        ));
    }
    notes
}

pub fn on_changed_sources(
    paths: &BTreeSet<String>,
    short_paths: &HashMap<String, String>,
) -> Option<String> {
    let names = paths
        .iter()
        .map(|path| short_paths.get(path).unwrap_or(path));
    let verb = if paths.len() == 1 { "is" } else { "are" };
    (!paths.is_empty()).then(|| {
        format!(
            "{} {verb} newer than the build, so counts may be shown on the wrong lines; if the text has changed, build and run again.",
            a_few(names)
        )
    })
}
