//! Merges raw profiles into one indexed profile with `llvm-profdata`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use gpu_pgo_toolchain::llvm_tools::LlvmTools;
use gpu_pgo_toolchain::process;
use indicatif::ProgressBar;

use super::pool::{Group, Pool};
use super::skipped::Skipped;
use crate::files::scratch_directory;
use crate::text;

/// Files for one run of the tool: few enough for a command line, and for a bar that moves.
const BATCH_SIZE: usize = 500;

struct Input<'a> {
    original: &'a Path,
    /// The original, or a copy of the wanted profiles in it.
    path: PathBuf,
}

/// Writes the sum of `groups` to `output`, and returns the files that the tool refused. `option` is
/// for the runs that read raw profiles.
pub fn index(
    pool: &Pool,
    groups: &[&Group],
    tools: &LlvmTools,
    option: Option<OsString>,
    output: &Path,
    bar: &ProgressBar,
) -> Result<Vec<Skipped>> {
    let scratch = scratch_directory()?;
    let inputs = inputs(pool, groups, tools, scratch.path())?;
    let (mut partial_sums, mut skipped, mut warnings) = (Vec::new(), Vec::new(), BTreeSet::new());
    // A batch that fails is halved until the file at fault stands alone.
    let mut batches: Vec<_> = inputs.chunks(BATCH_SIZE).rev().collect();
    while let Some(batch) = batches.pop() {
        let sum = scratch
            .path()
            .join(format!("{}.profdata", partial_sums.len()));
        let mut command = Command::new(&tools.profdata);
        command
            .args(["merge", "-o"])
            .arg(&sum)
            .args(&option)
            .args(batch.iter().map(|input| &input.path));
        let result = command
            .output()
            .with_context(|| format!("cannot run {}", tools.profdata.display()))?;
        let complaints = String::from_utf8_lossy(&result.stderr);
        match batch {
            _ if result.status.success() => {
                warnings.extend(complaints.lines().map(str::to_owned));
                partial_sums.push(sum);
            }
            [input] => {
                let complaint = complaints.lines().next().unwrap_or("it crashed");
                let cause = complaint.rsplit(".profraw: ").next().unwrap_or(complaint);
                skipped.push(Skipped::new(
                    input.original,
                    format!("llvm-profdata refuses it ({cause}); delete it"),
                ));
            }
            _ => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([second, first]);
                continue;
            }
        }
        bar.inc(batch.len() as u64);
    }
    for warning in warnings {
        bar.suspend(|| process::say(format_args!("llvm-profdata: {}", text::printable(&warning))));
    }
    match (&partial_sums[..], skipped.first()) {
        ([], Some(first)) => bail!("no profile could be merged; the first is {first}"),
        ([], None) => {
            // A profile in the text format: front-end counters, and no function.
            let nothing_ran = scratch.path().join("empty.proftext");
            std::fs::write(&nothing_ran, ":fe\n")?;
            run_merge(tools, &[nothing_ran], output)?;
        }
        ([only], _) => std::fs::write(output, std::fs::read(only)?)
            .with_context(|| format!("cannot write {}", output.display()))?,
        _ => run_merge(tools, &partial_sums, output)?,
    }
    Ok(skipped)
}

fn run_merge(tools: &LlvmTools, inputs: &[PathBuf], output: &Path) -> Result<()> {
    process::capture(
        Command::new(&tools.profdata)
            .args(["merge", "-o"])
            .arg(output)
            .args(inputs),
    )
    .map(drop)
}

fn inputs<'a>(
    pool: &'a Pool,
    groups: &[&Group],
    tools: &LlvmTools,
    scratch: &Path,
) -> Result<Vec<Input<'a>>> {
    let mut wanted: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for part in groups.iter().flat_map(|group| &group.parts) {
        wanted
            .entry(part.file)
            .or_default()
            .push(part.bytes.clone());
    }
    let input = |(index, ranges): (usize, Vec<std::ops::Range<usize>>)| {
        let file = &pool.files[index];
        if ranges.len() == file.profile_count && tools.convert_to.is_none() {
            return Ok(Input {
                original: &file.path,
                path: std::path::absolute(&file.path)?,
            });
        }
        let bytes = std::fs::read(&file.path)
            .with_context(|| format!("cannot read {}", file.path.display()))?;
        let parts: Option<Vec<_>> = ranges.into_iter().map(|range| bytes.get(range)).collect();
        let path = scratch.join(format!("{index}.profraw"));
        let mut copy = parts
            .with_context(|| format!("{} changed while it was read", file.path.display()))?
            .concat();
        if let Some(number) = tools.convert_to {
            let converted = gpu_pgo_profraw::decode(&copy)
                .map(|found| Ok(found?.1.converted(number)?.encode()));
            copy = converted.collect::<Result<Vec<_>>>()?.concat();
        }
        std::fs::write(&path, copy)?;
        Ok(Input {
            original: &file.path,
            path,
        })
    };
    wanted.into_iter().map(input).collect()
}
