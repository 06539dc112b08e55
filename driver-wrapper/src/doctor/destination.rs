//! Where the profiles will go.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_pgo_contract::variables;
use gpu_pgo_report::binaries::Binary;

use super::findings::Findings;

pub fn check(binary: Option<&Binary>, findings: &mut Findings) {
    let from_setting =
        std::env::var_os(variables::PROFILE_FILE).filter(|pattern| !pattern.is_empty());
    let (pattern, origin) = (from_setting
        .map(|pattern| (PathBuf::from(pattern), "from LLVM_PROFILE_FILE")))
    .or_else(|| Some((built_in_pattern(binary?)?, "set when the binary was built")))
    .unwrap_or_else(|| ("default.profraw".into(), "LLVM's default"));
    let pattern = match pattern
        .strip_prefix("%t")
        .ok()
        .zip(std::env::var_os("TMPDIR"))
    {
        Some((rest, temporary)) => Path::new(&temporary).join(rest),
        None => pattern,
    };
    let path = std::path::absolute(&pattern).unwrap_or_else(|_| pattern.clone());
    let place = if pattern.is_relative() {
        ", if the program runs in this directory"
    } else {
        ""
    };
    findings.ok(format_args!("host: {} ({origin}{place})", path.display()));
    findings.ok(format_args!(
        "GPU: beside it, as ARCH.IMAGE.{}",
        path.file_name().unwrap_or_default().display()
    ));

    // The runtime creates the directories that are missing.
    if let Some(directory) = path
        .ancestors()
        .skip(1)
        .find(|directory| directory.exists())
        && let Err(error) = tempfile::tempfile_in(directory)
    {
        findings.problem(
            format_args!("cannot write to {}: {}", directory.display(), error.kind()),
            "point LLVM_PROFILE_FILE elsewhere, or use `gpu-pgo run --profiles DIR`",
        );
    }
    let text = pattern.to_string_lossy();
    let keeps_runs_apart = text.split('%').skip(1).any(|rest| {
        rest.trim_start_matches(char::is_numeric)
            .starts_with(['m', 'p'])
    });
    if !keeps_runs_apart {
        findings.note("without %m or %p in the name, each run replaces the one before; `gpu-pgo run` adds them up");
    }
}

fn built_in_pattern(binary: &Binary) -> Option<PathBuf> {
    let pattern = binary.host()?.profile_pattern()?;
    Some(OsStr::from_bytes(pattern.to_bytes()).into())
}
