//! Which tests to run.

use super::options::Options;
use anyhow::{Context, Result, anyhow};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::util::syntax;
use std::collections::HashSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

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

fn visit(path: &Path, seen: &mut HashSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    // Also ends a cycle of symbolic links.
    if !seen.insert(path.canonicalize().with_context(unreadable)?) {
        return Ok(());
    }
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries =
        fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.with_context(unreadable)?;
    entries.sort();
    for entry in entries {
        let name = entry.file_name().unwrap_or_default().as_bytes();
        let is_test = name.ends_with(b".hip") || name.ends_with(b".cu");
        // Editors and macOS leave hidden files with a test's ending.
        if !name.starts_with(b".")
            && if entry.is_dir() {
                name != b"Inputs"
            } else {
                is_test
            }
        {
            visit(&entry, seen, files)?;
        }
    }
    Ok(())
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
