//! Merges raw profiles into one indexed profile with `llvm-profdata`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use gpu_pgo_profraw::Profile;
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

/// What some code's profiles need before they can be added up.
#[derive(Default)]
pub struct Treatment {
    /// For the runs that read raw profiles.
    pub option: Option<OsString>,
    /// How many of the first records to keep, for each name that stands for several functions.
    pub most_records: HashMap<u64, usize>,
}

impl Treatment {
    fn drop_records(&self, profile: &mut Profile) {
        let mut allowed = self.most_records.clone();
        let kept = Vec::from_iter(profile.functions().map(|function| {
            allowed
                .get_mut(&function.name_ref)
                .is_none_or(|left| std::mem::replace(left, left.saturating_sub(1)) > 0)
        }));
        profile.retain_functions(&kept);
    }
}

/// Writes the sum of `groups` to `output`, and returns the files that the tool refused.
pub fn index(
    pool: &Pool,
    groups: &[&Group],
    tools: &LlvmTools,
    treatment: &Treatment,
    output: &Path,
    bar: &ProgressBar,
) -> Result<Vec<Skipped>> {
    let scratch = scratch_directory()?;
    let inputs = inputs(pool, groups, tools, treatment, scratch.path())?;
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
            .args(&treatment.option)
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
    treatment: &Treatment,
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
        let is_rewritten = tools.convert_to.is_some() || !treatment.most_records.is_empty();
        if ranges.len() == file.profile_count && !is_rewritten {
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
        if is_rewritten {
            let rewritten = gpu_pgo_profraw::decode(&copy).map(|found| {
                let (_, mut profile) = found?;
                treatment.drop_records(&mut profile);
                Ok(match tools.convert_to {
                    Some(number) => profile.converted(number)?.encode(),
                    None => profile.encode(),
                })
            });
            copy = rewritten.collect::<Result<Vec<_>>>()?.concat();
        }
        std::fs::write(&path, copy)?;
        Ok(Input {
            original: &file.path,
            path,
        })
    };
    wanted.into_iter().map(input).collect()
}
