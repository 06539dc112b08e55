//! What a run collected.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use gpu_pgo_report::console::{Style, Table};
use gpu_pgo_report::model::Side;
use gpu_pgo_report::profiles::{self, Pool};
use gpu_pgo_report::text::{counted, grouped};
use gpu_pgo_toolchain::process;

use super::log;
use crate::jit;

/// A profile, and when it was last written.
pub type Stamp = (PathBuf, Option<SystemTime>);

/// The stamp of each profile, in the order of their paths.
pub fn stamps(directory: &Path) -> Result<Vec<Stamp>> {
    let stamp = |path: PathBuf| {
        let modified = path.metadata().and_then(|file| file.modified()).ok();
        (path, modified)
    };
    Ok(profiles::list_files(directory)?
        .into_iter()
        .map(stamp)
        .collect())
}

/// The sides of the profiles that have been written since `earlier`.
pub fn written_since(directory: &Path, earlier: &[Stamp]) -> Result<BTreeSet<Side>> {
    let stamps = stamps(directory)?.into_iter();
    let written = stamps.filter(|stamp| earlier.binary_search(stamp).is_err());
    Ok(written.map(|(path, _)| Side::of_profile(&path)).collect())
}

/// Says on stderr what the directory holds. `earlier` are its stamps from before the run.
pub fn print(directory: &Path, earlier: &[Stamp], shares_files: bool) -> Result<()> {
    // Their files may be half written. And where each rank of a job is a run, one table is enough.
    if log::is_any_run_going(directory) {
        process::say(format_args!(
            "other runs are still adding to {}; the last to end says what it holds",
            directory.display()
        ));
        return Ok(());
    }
    let pool = Pool::read(directory)?;
    pool.list_skipped();
    let sides = profiles::summarise(&pool);
    let mut table = Table::new("<>>");
    for summary in &sides {
        let functions = match summary.functions {
            Some(functions) => format!(
                "{} of {} ran",
                grouped(functions.covered),
                counted(functions.total as usize, "function")
            ),
            None => "with profile correlation".to_owned(),
        };
        table.row(
            Style::Plain,
            [
                summary.side.to_string(),
                counted(summary.files, "file"),
                functions,
            ],
        );
    }
    if !sides.is_empty() {
        let origin = if earlier.is_empty() {
            ""
        } else {
            ", added to those of earlier runs (--clean drops them)"
        };
        process::say(format_args!("profiles in {}{origin}:", directory.display()));
        let _ = std::io::stderr().write_all(table.render("  ").as_bytes());
    }

    if shares_files && pool.has_temporal_host_profile() {
        process::warn(
            "under -ftemporal-profile, LLVM drops the host's counts of a process that finds its file \
             taken; give each its own with --pool-size 0",
        );
    }

    let compiled = jit::code_objects(directory)?.len();
    if compiled > 0 {
        process::say(format_args!(
            "kept {} compiled at run time, for `gpu-pgo report`",
            counted(compiled, "code object")
        ));
    }
    Ok(())
}
