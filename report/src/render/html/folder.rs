//! The folder that the pages go into, which may hold the user's own files as well.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gpu_pgo_toolchain::overwrite::{self, Output};

use super::page::{FILES, is_file_page_name, is_signed};
use crate::files::write_output;

/// Enough of a file's end to hold its signature.
const TAIL_BYTES: u64 = 256;

pub struct Folder<'a> {
    directory: &'a Path,
    /// The paths in it that this report writes.
    names: BTreeSet<String>,
}

impl<'a> Folder<'a> {
    /// Fails, before anything is written, if one of `names` is taken by a file that is not ours.
    pub fn claim(directory: &'a Path, names: BTreeSet<String>) -> Result<Self> {
        for path in names.iter().map(|name| directory.join(name)) {
            overwrite::check(&path, Output::Text)?;
            let is_free = match is_replaceable(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => true,
                outcome => outcome.with_context(|| format!("cannot write {}", path.display()))?,
            };
            ensure!(
                is_free,
                "--html would overwrite {}, which gpu-pgo did not write; delete it, or name another folder",
                path.display()
            );
        }
        Ok(Self { directory, names })
    }

    pub fn write(&self, name: &str, contents: &str) -> Result<()> {
        write_output(&self.directory.join(name), contents)
    }

    /// Deletes the pages of source files that an earlier report had, and this one has not.
    pub fn delete_stale_pages(&self) -> Result<()> {
        let pages = self.directory.join(FILES);
        let cannot_list = || format!("cannot list {}", pages.display());
        for entry in fs::read_dir(&pages).with_context(cannot_list)? {
            let entry = entry.with_context(cannot_list)?;
            let is_unlisted_page = entry.file_name().to_str().is_some_and(|name| {
                is_file_page_name(name) && !self.names.contains(&format!("{FILES}/{name}"))
            });
            let path = entry.path();
            if is_unlisted_page && is_replaceable(&path).unwrap_or(false) {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot delete the old page {}", path.display()))?;
            }
        }
        Ok(())
    }
}

/// Whether it is a file that we wrote, or an empty one.
fn is_replaceable(path: &Path) -> io::Result<bool> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Ok(false);
    }
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(metadata.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    Ok(tail.is_empty() || is_signed(&String::from_utf8_lossy(&tail)))
}
