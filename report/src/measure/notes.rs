//! What a reader must know to read the numbers rightly.

use std::collections::BTreeSet;

use gpu_pgo_profraw::Version;

use super::measured::MeasuredLayer;
use crate::text::counted;

pub fn notes(parts: &[MeasuredLayer], system_files: usize) -> Vec<String> {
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
