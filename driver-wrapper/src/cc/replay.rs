//! Runs the driver's jobs ourselves, for a statically linked clang, which cannot load the hook.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use gpu_pgo_device_job as device_job;
use gpu_pgo_toolchain::job::{self, Job};
use gpu_pgo_toolchain::process::Failed;
use gpu_pgo_toolchain::response_file::Word;

use super::plan::quietly;

const LIST_JOBS: &str = "-###";
/// The old offload driver writes one input of a relocatable link itself, and removes it again before
/// we get the jobs. This has it printed.
const PRINT_EMBEDDING_SOURCE: &str = "-fhip-dump-offload-linker-script";
const EMBEDDING_SOURCE_TITLE: &[u8] = b"HIP Object Generator";

/// `listing` is the compiler's command with `-###`.
pub fn run(listing: &mut Command) -> Result<ExitCode> {
    let folder = tempfile::tempdir().context("cannot create a folder for the compiler's files")?;
    let output = (listing
        .env("TMPDIR", folder.path())
        .stdin(Stdio::null())
        .output())
    .with_context(|| format!("cannot run {}", listing.get_program().display()))?;
    let (jobs, lines) = job::separate(&output.stderr);
    let (diagnostics, others): (Vec<&[u8]>, _) =
        lines.into_iter().partition(|line| is_diagnostic(line));
    std::io::stderr().write_all(&diagnostics.concat())?;
    ensure!(output.status.success(), Failed(output.status));
    for job in &jobs {
        prepare(job, folder.path(), &others).context("cannot prepare the compiler's files")?;
        if !device_job::take_over(job)? {
            device_job::pass_on(job)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What makes the driver list its jobs for [`run`].
pub fn flags() -> Vec<OsString> {
    [
        vec![LIST_JOBS.into()],
        quietly(&[PRINT_EMBEDDING_SOURCE.into()], false),
    ]
    .concat()
}

/// Whether the user asks for that list themselves, and so for no job to run.
pub fn only_lists(words: &[Word]) -> bool {
    words.iter().any(|word| word.text == LIST_JOBS)
}

fn is_diagnostic(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    ["error: ", "warning: ", "note: "]
        .iter()
        .any(|kind| line.contains(kind))
}

/// Brings back what the driver had made for this job in `folder`.
fn prepare(job: &Job, folder: &Path, printed: &[&[u8]]) -> std::io::Result<()> {
    let paths = job.args.iter().map(Path::new);
    for path in
        paths.filter(|path| path.starts_with(folder) || path.extension() == Some("mcin".as_ref()))
    {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        if path.extension() == Some("mcin".as_ref()) {
            let is_title = |line: &&[u8]| line.trim_ascii_end().ends_with(EMBEDDING_SOURCE_TITLE);
            let start = printed.iter().position(is_title).unwrap_or(printed.len());
            fs::write(path, printed[start..].concat())?;
        }
    }
    Ok(())
}
