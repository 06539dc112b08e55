//! Which tests to run.

use super::options::Options;
use anyhow::{Result, anyhow};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::util::syntax;
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub struct Test {
    /// As the user would spell it.
    pub path: PathBuf,
    /// A portable name for its directory, which no other test of the run has.
    pub name: String,
}

/// The tests that the paths hold, in a stable order and each once.
pub fn all(paths: &[PathBuf]) -> Result<Vec<Test>> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        visit(path, &mut seen, &mut files)?;
    }
    let mut names = HashSet::new();
    let name_test = |path: PathBuf| {
        let portable = |letter: char| {
            if letter.is_ascii_alphanumeric() || ".-".contains(letter) {
                letter
            } else {
                '_'
            }
        };
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let base: String = file_name.chars().take(100).map(portable).collect();
        let mut name = base.clone();
        for number in 2.. {
            if names.insert(name.clone()) {
                break;
            }
            name = format!("{base}.{number}");
        }
        Test { path, name }
    };
    Ok(files.into_iter().map(name_test).collect())
}

/// Adds the tests in or at `root` to `files`, but for those whose real paths are in `seen`.
fn visit(root: &Path, seen: &mut HashSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    let is_wanted = |path: &Path| path == root || may_hold_tests(path);
    let mut is_new = |path: &Path| path.canonicalize().map_or(true, |real| seen.insert(real));
    let is_next = |entry: &DirEntry| is_wanted(entry.path()) && is_new(entry.path());
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_next) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => {
                let path = error.path().unwrap_or(root);
                // A cycle of links has no I/O error, and a broken link matters only if it is a test.
                if let Some(cause) = error.io_error().filter(|_| is_wanted(path)) {
                    return Err(anyhow!("cannot read {}: {cause}", path.display()));
                }
            }
        }
    }
    Ok(())
}

fn may_hold_tests(path: &Path) -> bool {
    match path.file_name().unwrap_or_default().as_bytes() {
        // Editors and macOS leave hidden files with a test's ending.
        [b'.', ..] => false,
        name if path.is_dir() => name != b"Inputs",
        name => name.ends_with(b".hip") || name.ends_with(b".cu"),
    }
}

pub fn filter(mut tests: Vec<Test>, options: &Options) -> Result<Vec<Test>> {
    for (expression, wanted) in [(&options.filter, true), (&options.filter_out, false)] {
        let Some(expression) = expression else {
            continue;
        };
        let matcher = PikeVM::builder()
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .build(expression)
            .map_err(|error| {
                anyhow!(error).context(format!("the filter '{expression}' is not valid"))
            })?;
        let mut cache = matcher.create_cache();
        tests.retain(|test| {
            matcher.is_match(&mut cache, test.path.as_os_str().as_bytes()) == wanted
        });
    }
    Ok(tests)
}

pub fn shard(tests: Vec<Test>, options: &Options) -> Vec<Test> {
    tests
        .into_iter()
        .skip(options.shard - 1)
        .step_by(options.shard_count)
        .collect()
}
