//! Where the profiles will go.

use std::ffi::OsStr;
use std::fs::DirEntry;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gpu_pgo_contract::variables;
use gpu_pgo_report::binaries::Binary;
use regex_lite::Regex;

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
    if binary.is_some() {
        check_last_run(&path, findings);
    }
}

/// LLVM empties the host's profile when the program starts, and fills it when the program exits.
fn check_last_run(pattern: &Path, findings: &mut Findings) {
    let files = pattern.with_file_name(".").read_dir().into_iter().flatten();
    let names = names_of(&pattern.file_name().unwrap_or_default().to_string_lossy());
    let is_empty =
        |file: &DirEntry| (file.metadata()).is_ok_and(|file| file.is_file() && file.len() == 0);
    let mut files = files.flatten();
    match files.find(|file| names.is_match(&file.file_name().to_string_lossy()) && is_empty(file)) {
        Some(file) => findings.problem(
            format_args!(
                "{} is empty: the program that made it crashed, was killed, left by `_exit` or is still running",
                pattern.with_file_name(file.file_name()).display()
            ),
            "let it exit, or keep its GPU counts with `gpu-pgo run --drain-every SECONDS`; then delete that file",
        ),
        None => findings.note(
            "a program that crashes, is killed or launches no kernel leaves no GPU profile; `gpu-pgo run` says which it was",
        ),
    }
}

/// Matches the names that a pattern can give.
fn names_of(pattern: &str) -> Regex {
    let specifier = Regex::new("%[0-9]*.").expect("a valid expression");
    let fixed_parts = Vec::from_iter(specifier.split(pattern).map(regex_lite::escape));
    Regex::new(&format!("^{}$", fixed_parts.join(".*"))).expect("the rest is escaped")
}

fn built_in_pattern(binary: &Binary) -> Option<PathBuf> {
    let pattern = binary.host()?.profile_pattern()?;
    Some(OsStr::from_bytes(pattern.to_bytes()).into())
}
