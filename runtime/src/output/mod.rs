//! Device files. Every write adds to what the file holds, under its lock, and replaces it in one
//! step. A name without `%m` differs only in that the last run's files are removed first.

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
use gpu_pgo_profraw::{Profile, decode};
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
    /// The file is not a profile of this image.
    Foreign(String),
    CannotLock(String),
}

/// Adds `profile` to the device file of the image with this fingerprint.
pub fn add(
    destination: &Destination,
    architecture: &str,
    fingerprint: u64,
    mut profile: Profile,
) -> Result<()> {
    if destination.is_discarded {
        return Ok(());
    }
    let path = |number| destination.file(architecture, fingerprint, number);
    let cannot_write = |path: &Path, cause| failure!("cannot write {}: {cause}", shown(path));
    let mut obstacle = None;
    let mut written = None;
    for shared in (0..MOST_SHARED_FILES).map(path) {
        match add_to(&shared, &mut profile).map_err(|cause| cannot_write(&shared, cause))? {
            Attempt::Added => written = Some(shared),
            Attempt::Foreign(cause) => {
                obstacle.get_or_insert(format!("{} is kept as it is: {cause}", shown(&shared)));
                continue;
            }
            Attempt::CannotLock(cause) => {
                obstacle = Some(format!("cannot lock {}: {cause}", shown(&shared)));
            }
        }
        break;
    }
    let written = match written {
        Some(shared) => shared,
        None => {
            let own = path(name::own_number());
            add_to_own(&own, &mut profile).map_err(|cause| cannot_write(&own, cause))?;
            own
        }
    };
    if let Some(obstacle) = obstacle {
        warning!("{obstacle}; the new counts go to another file beside it");
    }
    note!("Wrote device profile {}", shown(&written));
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

/// Merges the file into `profile`, and writes the sum. If the file is foreign or cannot be locked,
/// `profile` is left as it was, for another file.
fn add_to(path: &Path, profile: &mut Profile) -> Result<Attempt> {
    let lock_wait = settings::get().lock_wait;
    let patience = match lock(&HELD_TOO_LONG).contains(path) {
        true => Duration::ZERO,
        false => lock_wait,
    };
    loop {
        match Locked::open(path, patience)? {
            Opened::Missing => {
                if Staged::beside(path, profile)?.create(path)? {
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
                if let Err(cause) = merge_from(locked.file(), profile)? {
                    return Ok(Attempt::Foreign(cause));
                }
                let staged = Staged::beside(path, profile)?;
                staged.take_permissions(locked.file());
                staged.replace(path)?;
                return Ok(Attempt::Added);
            }
        }
    }
}

/// Needs no lock, since no other process has that name.
fn add_to_own(path: &Path, profile: &mut Profile) -> Result<()> {
    match file::open(File::options().read(true), path) {
        Ok(earlier) => merge_from(&earlier, profile)?.map_err(Failure)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    Ok(Staged::beside(path, profile)?.replace(path)?)
}

/// The inner error says why the file cannot be merged.
fn merge_from(mut file: &File, profile: &mut Profile) -> Result<Result<(), String>> {
    let size = file.metadata()?.len();
    let our_size: usize = profile.pieces().iter().map(|piece| piece.len()).sum();
    if size > our_size as u64 {
        return Ok(Err("it is larger than a profile of this image".into()));
    }
    let mut bytes = zeroed(size as usize)?;
    file.read_exact(&mut bytes)?;
    // An empty file holds nothing to lose.
    let merged = decode(&bytes)
        .next()
        .map_or(Ok(()), |earlier| profile.merge(&earlier?.1));
    Ok(merged.map_err(|cause| cause.to_string()))
}
