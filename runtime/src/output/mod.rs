//! Device files. Every write adds to what the file holds, under its lock, and replaces it in one
//! step. A name without `%m` differs only in that the last run's files are removed first.

mod locked;
mod name;
mod staged;
pub mod stale;

pub use name::Destination;

use crate::failure::{Result, failure};
use crate::log::{note, warning};
use crate::os::memory::zeroed;
use crate::settings;
use gpu_pgo_profraw::{Profile, decode};
use locked::{Locked, Opened};
use staged::Staged;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// An image tries this many numbered files, which other processes try too. If none can be used, it
/// writes one under a name of its own.
const MOST_SHARED_FILES: u64 = 8;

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
            let own = path(name::unique_number());
            let staged = Staged::beside(&own, &profile);
            staged
                .and_then(|staged| staged.replace(&own))
                .map_err(|cause| cannot_write(&own, cause.into()))?;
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
    loop {
        match Locked::open(path, settings::get().lock_wait)? {
            Opened::Missing => {
                if Staged::beside(path, profile)?.create(path)? {
                    return Ok(Attempt::Added);
                }
            }
            Opened::NotAFile => return Ok(Attempt::Foreign("it is not a plain file".into())),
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
