//! Warns of the counts that a run did not collect.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gpu_pgo_report::model::Side;
use gpu_pgo_report::text::{a_few, counted, printable};
use gpu_pgo_toolchain::process;

use super::cause;
use super::outcome::{Outcome, short_name};
use crate::doctor::findings::Problem;

/// Of each kind. A test suite may have thousands.
const MOST_WARNINGS: usize = 5;

pub fn print(run: &Outcome) {
    repeat_warnings(&run.processes.warnings);
    let folders = other_folders(run);
    for problem in folders.iter().take(MOST_WARNINGS) {
        warn("", problem);
    }
    if folders.len() > MOST_WARNINGS {
        let more = counted(folders.len() - MOST_WARNINGS, "more folder");
        process::warn(format_args!("profiles also went to {more}"));
    }

    let mut early_ends = run.early_ends();
    if !run.written.iter().any(Side::is_device) && folders.is_empty() {
        let start = match run.written.is_empty() {
            true => "the command wrote no profile: ",
            false => "the command wrote no GPU profile: ",
        };
        let problem = (cause::before_the_run(run).or_else(|| early_ends.take()))
            .unwrap_or_else(|| cause::in_the_run(run));
        warn(start, &problem);
    }
    if let Some(problem) = early_ends {
        warn("", &problem);
    }
}

fn warn(start: &str, problem: &Problem) {
    let (cause, fix) = (printable(&problem.cause), printable(&problem.fix));
    process::warn(format_args!("{start}{cause}\n  Fix: {fix}"));
}

/// A test runner shows no output of a test that passes.
fn repeat_warnings(warnings: &BTreeMap<String, usize>) {
    let mut commonest_first = Vec::from_iter(warnings);
    commonest_first.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    for &(warning, &count) in commonest_first.iter().take(MOST_WARNINGS) {
        let (times, warning) = (counted(count, "time"), printable(warning));
        process::warn(format_args!("the runtime said, {times}: {warning}"));
    }
    if warnings.len() > MOST_WARNINGS {
        let more = counted(warnings.len() - MOST_WARNINGS, "other warning");
        process::warn(format_args!(
            "the runtime had {more}, in the programs' own output"
        ));
    }
}

/// Where the programs wrote that were given another name for their profiles.
fn other_folders(run: &Outcome) -> Vec<Problem> {
    let own = run.directory.canonicalize().ok();
    let mut folders: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (profile, binaries) in &run.processes.elsewhere {
        let folder = profile.parent().unwrap_or(profile);
        let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        if own.as_ref().is_none_or(|own| !folder.starts_with(own)) {
            let is_read = profile.extension() == Some("profraw".as_ref());
            let writers = folders.entry((folder, is_read)).or_default();
            writers.extend(binaries.iter().map(|binary| short_name(binary)));
        }
    }
    let problem = |((folder, is_read), writers): ((PathBuf, bool), BTreeSet<String>)| {
        let (place, directory) = (short_name(&folder), short_name(run.directory));
        let (programs, binaries) = match Vec::from_iter(writers) {
            none if none.is_empty() => ("a program".to_owned(), "BINARY…".to_owned()),
            few if few.len() <= 3 => (a_few(&few), few.join(" ")),
            many => (a_few(many), "BINARY…".to_owned()),
        };
        let report = format!("`gpu-pgo report --profiles {place} {binaries}`");
        let fix = match is_read {
            true => format!("report on them with {report}, or move them below {directory}"),
            false => format!("end their names in .profraw, and report on them with {report}"),
        };
        let cause = format!(
            "the profiles of {programs} are not in {directory}: another LLVM_PROFILE_FILE, or __llvm_profile_set_filename, sent them to {}",
            process::quote(folder)
        );
        Problem { cause, fix }
    };
    folders.into_iter().map(problem).collect()
}
