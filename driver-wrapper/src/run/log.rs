//! The file in which a run's processes say what became of their counts.
//!
//! A run keeps its log locked, which tells the other runs in that folder that it is still going.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use gpu_pgo_toolchain::files;
use tempfile::NamedTempFile;

const PREFIX: &str = ".gpu-pgo-run-";
const SUFFIX: &str = ".log";
/// A younger log may be one that its run has yet to lock.
const LEAST_AGE_OF_LEFTOVER: Duration = Duration::from_secs(60);

/// The file is deleted on drop.
pub struct Log(NamedTempFile);

impl Log {
    pub fn create(directory: &Path) -> Result<Self> {
        let file = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(directory)
            .with_context(|| format!("cannot write to {}", directory.display()))?;
        // Without locks, each run takes itself for the only one.
        let _ = file.as_file().lock();
        Ok(Self(file))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Its contents. The command may have deleted it.
    pub fn take(self) -> Vec<u8> {
        // On a network file system, only opening it again shows what other machines added.
        fs::read(self.path()).unwrap_or_default()
    }
}

fn logs(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let logs = entries.filter(|entry| {
        let name = entry.file_name();
        (name.to_str()).is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
    });
    logs.map(|entry| entry.path())
}

fn is_locked(log: &Path) -> bool {
    File::open(log)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn is_any_run_going(directory: &Path) -> bool {
    logs(directory).any(|log| is_locked(&log))
}

/// Deletes the logs of runs that were themselves killed.
pub fn delete_leftovers(directory: &Path) -> Result<()> {
    let age = |log: &Path| log.metadata().ok()?.modified().ok()?.elapsed().ok();
    logs(directory)
        .filter(|log| age(log) > Some(LEAST_AGE_OF_LEFTOVER) && !is_locked(log))
        .try_for_each(|log| files::delete(&log))
}
