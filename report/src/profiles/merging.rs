//! One indexed profile for the host and one for each architecture, for a build to use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gpu_pgo_contract::file_name;
use gpu_pgo_profraw::Version;
use gpu_pgo_toolchain::llvm_tools::ToolFinder;
use gpu_pgo_toolchain::overwrite::Output;
use gpu_pgo_toolchain::process;

use super::indexing::{self, Treatment};
use super::kind::describe_kind;
use super::pool::{self, Group, Pool};
use super::skipped::{Skipped, list_skipped};
use crate::console::progress;
use crate::files::make_output;
use crate::model::Side;

pub struct MergedProfile {
    pub path: PathBuf,
    /// The version of the raw profiles that went into it.
    pub version: Version,
    /// How many files held those.
    pub files: usize,
}

/// Writes the host's profile to `output` and each architecture's beside it, and lists the files
/// that it leaves out. `has_run_time_code` says that some of the GPU code was compiled at run time.
pub fn merge(
    pool: &Pool,
    output: &Path,
    finder: &ToolFinder,
    has_run_time_code: bool,
) -> Result<BTreeMap<Side, MergedProfile>> {
    let mut skipped = pool.skipped.clone();
    let mut merged: BTreeMap<Side, MergedProfile> = BTreeMap::new();
    let sides = outputs(pool, &mut skipped);
    let bar = progress(
        sides.values().map(|groups| pool::file_count(groups)).sum(),
        "merging",
    );
    for (side, groups) in sides {
        let host = merged.get(&Side::Host).map(|profile| profile.version);
        let (version, groups) = choose_kind(pool, groups, host, &mut skipped);
        let tools = bar.suspend(|| match has_run_time_code && side.is_device() {
            true => finder.for_merge_of_run_time_code(version),
            false => finder.for_merge(version),
        })?;
        let path = output_for(output, &side);
        let mut refused = Vec::new();
        make_output(&path, Output::IndexedProfile, |file| {
            refused = indexing::index(pool, &groups, &tools, &Treatment::default(), file, &bar)?;
            Ok(())
        })?;
        let files = pool::file_count(&groups) - refused.len();
        skipped.extend(refused);
        merged.insert(
            side,
            MergedProfile {
                path,
                version,
                files,
            },
        );
    }
    bar.finish_and_clear();
    list_skipped(&skipped);
    ensure!(!merged.is_empty(), "no profile could be merged");
    warn_of_leftovers(output, &merged);
    Ok(merged)
}

/// The groups of each profile to write. A profile is named after the GPU that ran the code, which
/// may have been built for a generic target, so that gets the sum of its GPUs.
fn outputs<'a>(pool: &'a Pool, skipped: &mut Vec<Skipped>) -> BTreeMap<Side, Vec<&'a Group>> {
    const CORRELATED: &str = "it was written with profile correlation, so only its binary names its counters; \
        give that to `llvm-profdata merge` with --debug-info or --binary-file";
    let mut sides: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in &pool.groups {
        if group.lacks_records {
            skipped.extend(pool.paths(group).map(|path| Skipped::new(path, CORRELATED)));
            continue;
        }
        for side in group
            .side
            .generic_target()
            .into_iter()
            .chain([group.side.clone()])
        {
            sides.entry(side).or_default().push(group);
        }
    }
    sides
}

fn output_for(host_output: &Path, side: &Side) -> PathBuf {
    let Side::Device(architecture) = side else {
        return host_output.to_owned();
    };
    let host_name = host_output.file_name().unwrap_or_default();
    host_output.with_file_name(file_name::join(architecture, host_name))
}

/// A profile holds one kind of counter. Counts win over single-byte counters, then the kind that the host
/// has (kernels compiled at run time may have another), then the kind written last.
fn choose_kind<'a>(
    pool: &Pool,
    groups: Vec<&'a Group>,
    host: Option<Version>,
    skipped: &mut Vec<Skipped>,
) -> (Version, Vec<&'a Group>) {
    let best = groups.iter().max_by_key(|group| {
        (
            !group.version.has_byte_counters(),
            host.is_some_and(|host| host.can_mix_with(group.version)),
            group.modified,
        )
    });
    let version = best.expect("a side has a profile").version;
    let (kept, others): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| group.version.can_mix_with(version));
    for group in others {
        let cause = format!(
            "its {} cannot be mixed with the {} in other {} profiles; give each build a directory of its own",
            describe_kind(group.version),
            describe_kind(version),
            group.side
        );
        skipped.extend(pool.paths(group).map(|path| Skipped::new(path, &cause)));
    }
    (version, kept)
}

/// The wrapper would pick up a profile that an earlier merge left for a side that has none now.
fn warn_of_leftovers(output: &Path, written: &BTreeMap<Side, MergedProfile>) {
    let neighbours = output.with_file_name(".").read_dir();
    for entry in neighbours.into_iter().flatten().flatten() {
        let side = Side::of_profile(&entry.path());
        let path = output_for(output, &side);
        if path.file_name() == Some(&entry.file_name()) && !written.contains_key(&side) {
            process::warn(format_args!(
                "{} is left from an earlier merge, and a build would still use it; delete it if it is stale",
                path.display()
            ));
        }
    }
}
