//! Changing the files of a toolchain that may be in use.

use anyhow::Result;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

fn staging_name(path: &Path) -> PathBuf {
    path.with_added_extension(std::process::id().to_string())
}

/// Builds may be using `path` right now, so it changes in one step, and only if it must.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return Ok(());
    }
    let staged = staging_name(path);
    fs::write(&staged, contents)?;
    fs::set_permissions(&staged, fs::Permissions::from_mode(mode))?;
    Ok(fs::rename(staged, path)?)
}

pub fn replace_link(target: &Path, path: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|old| old == target) {
        return Ok(());
    }
    let staged = staging_name(path);
    symlink(target, &staged)?;
    Ok(fs::rename(staged, path)?)
}
