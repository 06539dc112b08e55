//! Device files. Every write adds to what the file holds, under its lock, and replaces it in one
//! step. A name without `%m` differs only in that the last run's files are removed first.

mod contents;
mod locked;
mod name;
mod staged;
pub mod stale;

pub use name::Destination;

use crate::failure::{Failure, Result, failure};
use crate::log::{note, warning};
use crate::os::file;
use crate::os::memory::zeroed;
use crate::os::threads::lock;
use crate::settings;
use contents::Contents;
use locked::{Locked, Opened};
use staged::Staged;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// An image tries this many numbered files, which other processes try too. If none can be used, it
/// adds to one that is this process's own.
const MOST_SHARED_FILES: u64 = 8;

/// The files whose lock we have waited for in vain. Later drains try them without waiting.
static HELD_TOO_LONG: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

enum Attempt {
    Added,
    /// The file is not of this kind, or not of this image.
    Foreign(String),
    CannotLock(String),
}

/// Adds `contents` to the device file of the image with this fingerprint.
pub fn add(
    destination: &Destination,
    architecture: &str,
    fingerprint: u64,
    mut contents: impl Contents,
) -> Result<()> {
    let file = |number| destination.file(architecture, fingerprint, number);
    match destination.is_discarded {
        true => Ok(()),
        false => add_to_first_usable(&file, &mut contents),
    }
}

/// `profile` gives the image's numbered profiles.
fn add_to_first_usable(
    profile: &dyn Fn(u64) -> PathBuf,
    contents: &mut dyn Contents,
) -> Result<()> {
    let cannot_write = |path: &Path, cause| failure!("cannot write {}: {cause}", shown(path));
    let mut obstacle = None;
    let mut written = None;
    for number in 0..MOST_SHARED_FILES {
        let shared = contents.path(profile(number));
        match add_to(&shared, contents).map_err(|cause| cannot_write(&shared, cause))? {
            Attempt::Added => written = Some(shared),
            Attempt::Foreign(cause) => {
                obstacle.get_or_insert(format!("{} is kept as it is: {cause}", shown(&shared)));
                continue;
            }
            Attempt::CannotLock(cause) => {
                let message = format!("cannot lock {}: {cause}", shown(&shared));
                obstacle = contents.warns_of_locks().then_some(message).or(obstacle);
            }
        }
        break;
    }
    let written = match written {
        Some(shared) => shared,
        None => {
            let own = contents.path(profile(name::own_number()));
            add_to_own(&own, contents).map_err(|cause| cannot_write(&own, cause))?;
            own
        }
    };
    if let Some(obstacle) = obstacle {
        warning!("{obstacle}; the new counts go to another file beside it");
    }
    note!("Wrote {} {}", contents.kind(), shown(&written));
    Ok(())
}

/// Writes a file in one step, unless it exists.
pub fn create_once(path: &Path, bytes: &[u8]) -> Result<()> {
    if !path.exists() {
        Staged::holding(path, &[bytes.into()])?.create(path)?;
    }
    Ok(())
}

fn shown(path: &Path) -> String {
    std::path::absolute(path)
        .unwrap_or_else(|_| PathBuf::from(path))
        .display()
        .to_string()
}

/// Merges the file into `contents`, and writes the sum. If the file is foreign or cannot be locked,
/// `contents` are left as they were, for another file.
fn add_to(path: &Path, contents: &mut dyn Contents) -> Result<Attempt> {
    let lock_wait = settings::get().lock_wait;
    let patience = match lock(&HELD_TOO_LONG).contains(path) {
        true => Duration::ZERO,
        false => lock_wait,
    };
    loop {
        match Locked::open(path, patience)? {
            Opened::Missing => {
                if Staged::holding(path, &contents.pieces())?.create(path)? {
                    return Ok(Attempt::Added);
                }
            }
            Opened::NotAFile => return Ok(Attempt::Foreign("it is not a plain file".into())),
            Opened::Held => {
                lock(&HELD_TOO_LONG).insert(path.into());
                let cause = format!("another process has held it for {lock_wait:?}");
                return Ok(Attempt::CannotLock(cause));
            }
            Opened::Unlockable(cause) => return Ok(Attempt::CannotLock(cause)),
            Opened::Locked(locked) => {
                if let Err(cause) = merge_from(locked.file(), contents)? {
                    return Ok(Attempt::Foreign(cause));
                }
                let staged = Staged::holding(path, &contents.pieces())?;
                staged.take_permissions(locked.file());
                staged.replace(path)?;
                return Ok(Attempt::Added);
            }
        }
    }
}

/// Needs no lock, since no other process has that name.
fn add_to_own(path: &Path, contents: &mut dyn Contents) -> Result<()> {
    match file::open(File::options().read(true), path) {
        Ok(earlier) => merge_from(&earlier, contents)?.map_err(Failure)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    Ok(Staged::holding(path, &contents.pieces())?.replace(path)?)
}

/// The inner error says why the file cannot be merged.
fn merge_from(mut file: &File, contents: &mut dyn Contents) -> Result<Result<(), String>> {
    let size = file.metadata()?.len();
    if size > contents.most_bytes() {
        return Ok(Err("it is larger than any file of this image".into()));
    }
    let mut bytes = zeroed(size as usize)?;
    file.read_exact(&mut bytes)?;
    // An empty file holds nothing to lose.
    Ok(if size == 0 {
        Ok(())
    } else {
        contents.add(&bytes)
    })
}
