//! `gpu-pgo merge`: one indexed profile for the host and one for each architecture.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gpu_pgo_profraw::Version;

use super::pool::{self, Group, Pool, Skipped};
use super::side::Side;
use super::text::{self, Style, Table, counted};
use super::{Profiles, indexing, kind, llvm};
use crate::{jit, process};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: Profiles,
    /// The host's profile; each architecture's is written beside it, as ARCH.FILE
    #[arg(short, long, value_name = "FILE", default_value = "default.profdata")]
    output: PathBuf,
    #[command(flatten)]
    llvm: llvm::Finder,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let output = &arguments.output;
    ensure!(
        !output.is_dir() && !output.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "{} is a directory; give -o a file name, such as {}",
        output.display(),
        output.join("default.profdata").display()
    );
    ensure!(
        output.is_file() || !output.exists(),
        "{} is not a regular file, and -o also names the files beside it",
        output.display()
    );
    let pool = Pool::read_some(&arguments.profiles.directory)?;
    let has_run_time_code = !jit::code_objects(&arguments.profiles.directory)?.is_empty();
    let mut skipped = pool.skipped.clone();
    let mut table = Table::new("<><");
    let mut versions = BTreeMap::new();
    let sides = outputs(&pool, &mut skipped);
    let bar = super::progress(
        sides.values().map(|groups| pool::file_count(groups)).sum(),
        "merging",
    );
    for (side, groups) in sides {
        let (version, groups) = choose_kind(
            &pool,
            groups,
            versions.get(&Side::Host).copied(),
            &mut skipped,
        );
        let tools = bar.suspend(|| match has_run_time_code && side.is_device() {
            true => arguments.llvm.tools_for_run_time_code(version.number()),
            false => arguments.llvm.tools(version.number()),
        })?;
        let path = output_for(output, &side);
        let mut refused = Vec::new();
        super::replace_file(&path, |temporary| {
            refused = indexing::merge(&pool, &groups, &tools, None, temporary, &bar)?;
            Ok(())
        })?;
        let files = counted(pool::file_count(&groups) - refused.len(), "file");
        table.row(
            Style::Plain,
            [side.to_string(), files, format!("-> {}", path.display())],
        );
        skipped.extend(refused);
        versions.insert(side, version);
    }
    bar.finish_and_clear();
    pool::list_skipped(&skipped);
    ensure!(!versions.is_empty(), "no profile could be merged");
    warn_of_leftovers(output, &versions);

    let flag = if versions.values().any(|version| version.is_ir_level()) {
        "-fprofile-use="
    } else {
        "-fprofile-instr-use="
    };
    let mut flag = OsString::from(flag);
    flag.push(std::path::absolute(output).context("cannot find the current directory")?);
    text::print(&format!(
        "{}\nBuild through `gpu-pgo cc` with this flag, and each side gets its own profile:\n  {}\n",
        table.render(""),
        process::quote(flag)
    ))?;
    Ok(ExitCode::SUCCESS)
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
    let mut name = OsString::from(format!("{architecture}."));
    name.push(host_output.file_name().unwrap_or_default());
    host_output.with_file_name(name)
}

/// A profile holds one kind of counter. Real counts win over hit marks, then the kind that the host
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
            host.is_some_and(|host| kind::can_mix(host, group.version)),
            group.modified,
        )
    });
    let version = best.expect("a side has a profile").version;
    let (kept, others): (Vec<_>, Vec<_>) = groups
        .into_iter()
        .partition(|group| kind::can_mix(group.version, version));
    for group in others {
        let cause = format!(
            "its {} cannot be mixed with the {} in other {} profiles; give each build a directory of its own",
            kind::describe(group.version),
            kind::describe(version),
            group.side
        );
        skipped.extend(pool.paths(group).map(|path| Skipped::new(path, &cause)));
    }
    (version, kept)
}

/// The wrapper would pick up a profile that an earlier merge left for a side that has none now.
fn warn_of_leftovers(output: &Path, written: &BTreeMap<Side, Version>) {
    for entry in super::parent_directory(output)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        let side = Side::of_profile(&entry.file_name().to_string_lossy());
        let path = output_for(output, &side);
        if path.file_name() == Some(&entry.file_name()) && !written.contains_key(&side) {
            process::warn(format_args!(
                "{} is left from an earlier merge, and a build would still use it; delete it if it is stale",
                path.display()
            ));
        }
    }
}
