//! Where results and their intermediate files are written.

use std::path::Path;

use anyhow::{Context, Result};
use gpu_pgo_toolchain::files;
use gpu_pgo_toolchain::overwrite::{self, Output};
use tempfile::TempDir;

/// A new directory, which is deleted when the value is dropped.
pub fn scratch_directory() -> Result<TempDir> {
    TempDir::with_prefix("gpu-pgo-").context("cannot create a temporary directory; check TMPDIR")
}

/// Has `make` write a file that the user asked for, which takes the place of `path` once it is whole.
/// A link or a device, such as /dev/stdout, is written through instead.
pub(crate) fn make_output(
    path: &Path,
    output: Output,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    overwrite::check(path, output)?;
    match path.symlink_metadata() {
        Ok(file) if !file.is_file() => make(path),
        _ => files::replace_with(path, make),
    }
}

/// Writes a file that the user asked for, in one step unless it is a link or a device.
pub fn write_output(path: &Path, contents: &str) -> Result<()> {
    make_output(path, Output::Text, |file| {
        std::fs::write(file, contents).with_context(|| format!("cannot write {}", path.display()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_stays_and_its_target_is_written() {
        let folder = scratch_directory().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write_output(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(std::fs::read(target).unwrap(), b"new");
    }
}
