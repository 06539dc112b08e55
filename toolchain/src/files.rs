//! Replacing a file that others may be reading: the new one is made beside it, and then renamed.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::TempPath;

const STAGING_PREFIX: &str = ".gpu-pgo-";

/// Whether this is the name of something that stands beside a file while that is being made.
pub fn is_staging(name: &OsStr) -> bool {
    (name.as_encoded_bytes()).starts_with(STAGING_PREFIX.as_bytes())
}

/// Deletes a file, unless another process has just done so.
pub fn delete(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        deleted => deleted.with_context(|| format!("cannot delete {}", path.display())),
    }
}

/// Has `make` create a file at the path that it is given, and then puts that in the place of `path`.
/// If `make` fails, `path` stays as it was. Missing folders are made.
pub fn replace_with(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let whole_path = std::path::absolute(path).with_context(cannot_write)?;
    let (folder, name) =
        (whole_path.parent().zip(whole_path.file_name())).with_context(cannot_write)?;
    // In a folder of its own, `make` may leave other files too.
    let workshop = fs::create_dir_all(folder)
        .and_then(|()| tempfile::TempDir::with_prefix_in(STAGING_PREFIX, folder))
        .with_context(cannot_write)?;
    let staged = TempPath::try_from_path(workshop.path().join(name)).with_context(cannot_write)?;
    make(&staged)?;
    (staged.persist(path).map_err(|failure| failure.error)).with_context(cannot_write)
}

/// Gives `path` these contents. A file that has them already keeps its time, so nothing is rebuilt.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_contents(path, contents.as_ref(), 0o666)
}

/// The same for a script or a program.
pub fn replace_executable(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace_contents(path, contents.as_ref(), 0o777)
}

fn replace_contents(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    replace_with(path, |staged| {
        let file = (fs::File::options().write(true).create(true).mode(mode)).open(staged);
        file.and_then(|mut file| std::io::Write::write_all(&mut file, contents))
            .with_context(|| format!("cannot write {}", path.display()))
    })
}

/// Makes `path` a symbolic link to `target`.
pub fn replace_link(target: &Path, path: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|old| old == target) {
        return Ok(());
    }
    replace_with(path, |staged| {
        symlink(target, staged).with_context(|| format!("cannot write {}", path.display()))
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_failure_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new folder/file");
        replace(&path, "old").unwrap();
        let failed = replace_with(&path, |staged| {
            fs::write(staged, "half")?;
            anyhow::bail!("interrupted")
        });
        assert_eq!(failed.unwrap_err().to_string(), "interrupted");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn only_other_contents_make_a_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let (path, first) = (folder.path().join("file"), folder.path().join("first"));
        replace_executable(&path, "one").unwrap();
        fs::hard_link(&path, &first).unwrap();
        replace_executable(&path, "one").unwrap();
        assert_eq!(path.metadata().unwrap().nlink(), 2);
        replace_executable(&path, "two").unwrap();
        assert_eq!(fs::read(&first).unwrap(), b"one");
        assert_eq!(fs::read(&path).unwrap(), b"two");
        assert_ne!(path.metadata().unwrap().mode() & 0o100, 0);
    }
}
