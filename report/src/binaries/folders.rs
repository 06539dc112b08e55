//! The binaries that a command names, one by one or by their folders.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::file_name;
use gpu_pgo_toolchain::FileIdentity;
use walkdir::{DirEntry, WalkDir};

use super::{bundle, elf, fatbin};

/// Holds the programs with which CMake tries compilers out, which have GPU code too.
const CMAKE_FOLDER: &str = "CMakeFiles";

pub struct Found {
    pub path: PathBuf,
    /// Only its folder was named, so it may well be built without coverage.
    pub is_from_folder: bool,
}

/// Each file once, by whichever links it is reached.
pub fn find(named: &[PathBuf]) -> Result<Vec<Found>> {
    let (folders, files): (Vec<_>, Vec<_>) = named.iter().cloned().partition(|path| path.is_dir());
    let found = |is_from_folder| {
        move |path| Found {
            path,
            is_from_folder,
        }
    };
    let mut all = Vec::from_iter(files.into_iter().map(found(false)));
    for folder in folders {
        all.extend(binaries_in(&folder)?.into_iter().map(found(true)));
    }
    // What cannot be read stays, and gets its error when it is opened.
    let mut seen = HashSet::new();
    all.retain(|binary| FileIdentity::of(&binary.path).is_none_or(|file| seen.insert(file)));
    Ok(all)
}

/// Links to files come last, so that a library goes by its own name. Links to folders are not followed.
fn binaries_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| entry.depth() == 0 || entry.file_name() != CMAKE_FOLDER;
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        let path = entry
            .with_context(|| format!("cannot list {}", folder.display()))?
            .into_path();
        // Code that was compiled at run time comes with its profiles.
        if path.is_file() && !file_name::is_saved_image(&path) && is_linked_code(&path)? {
            paths.push(path);
        }
    }
    ensure!(
        !paths.is_empty(),
        "{} holds no executable, shared library or code object",
        folder.display()
    );
    paths.sort_by_cached_key(|path| path.is_symlink());
    Ok(paths)
}

/// An object file is none: its code counts in what links it.
fn is_linked_code(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(64).read_to_end(&mut start))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let is_object = path.extension().is_some_and(|extension| extension == "o");
    Ok(!is_object
        && (elf::is_linked(&start)
            || bundle::is_bundle(&start)
            || start.starts_with(fatbin::MAGIC)))
}
