//! Files that are made once and shared by parallel builds.
//!
//! An entry is a directory named after a key. Its file appears by a rename, and is trusted only while
//! it matches the checksum beside it.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// `GPU_PGO_CACHE`, or the user's cache directory, or a private one among the temporary files.
    pub fn open() -> Result<Self> {
        let setting = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        if let Some(root) = setting("GPU_PGO_CACHE") {
            return Self::at(&root).context("GPU_PGO_CACHE is not usable");
        }
        setting("XDG_CACHE_HOME")
            .or_else(|| Some(setting("HOME")?.join(".cache")))
            .and_then(|base| Self::at(&base.join("gpu-pgo")).ok())
            .filter(|cache| sys::can_write(&cache.root))
            .map_or_else(Self::temporary, Ok)
    }

    pub fn at(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        Ok(Self {
            root: std::path::absolute(root)?,
        })
    }

    fn temporary() -> Result<Self> {
        let user = sys::user_id();
        let root = env::temp_dir().join(format!("gpu-pgo-{user}"));
        let _ = DirBuilder::new().mode(0o700).create(&root);
        // What is cached gets linked into programs, so nobody else may be able to replace it.
        let is_private = fs::symlink_metadata(&root)
            .is_ok_and(|found| found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0);
        ensure!(
            is_private,
            "there is no usable cache directory ({} is not ours alone): set GPU_PGO_CACHE",
            root.display()
        );
        Self::at(&root)
    }

    /// The file `name` of the entry for `key`. If it is missing or damaged, `make` writes it to the path
    /// that it is given, in a directory where it may leave other files.
    pub fn file(
        &self,
        name: &str,
        key: impl Hash,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let entry = self.root.join(format!("{:016x}", digest((name, key))));
        let (file, checksum_file) = (entry.join(name), entry.join("checksum"));
        let is_whole = || {
            checksum(&file)
                .is_some_and(|sum| fs::read(&checksum_file).is_ok_and(|stored| stored == sum))
        };
        if is_whole() {
            return Ok(file);
        }
        let cannot_write = || format!("cannot write to the cache at {}", entry.display());
        fs::create_dir_all(&entry).with_context(cannot_write)?;
        let lock = File::create(entry.join("lock")).with_context(cannot_write)?;
        // The lock only saves work: on a file system without locks, the renames keep the entry whole.
        let _ = lock.lock();
        if is_whole() {
            return Ok(file);
        }
        let workshop = tempfile::tempdir_in(&entry).with_context(cannot_write)?;
        let (new_file, new_checksum) =
            (workshop.path().join(name), workshop.path().join("checksum"));
        make(&new_file)?;
        let sum = checksum(&new_file).with_context(|| format!("{name} was not made"))?;
        fs::write(&new_checksum, sum)
            .and_then(|()| fs::rename(&new_file, &file))
            .and_then(|()| fs::rename(&new_checksum, &checksum_file))
            .with_context(cannot_write)?;
        Ok(file)
    }

    /// A file with these contents.
    pub fn file_with(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        self.file(name, (crc32fast::hash(contents), contents.len()), |path| {
            fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

/// A hash that is the same in every run of this program.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn checksum(file: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(file).ok()?;
    Some(format!("{:08x} {}\n", crc32fast::hash(&bytes), bytes.len()).into_bytes())
}

#[allow(unsafe_code)]
mod sys {
    use std::ffi::CString;
    use std::path::Path;

    pub fn user_id() -> u32 {
        // SAFETY: takes nothing and cannot fail.
        unsafe { libc::geteuid() }
    }

    pub fn can_write(directory: &Path) -> bool {
        CString::new(directory.as_os_str().as_encoded_bytes())
            // SAFETY: the path is a C string that outlives the call.
            .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::W_OK) } == 0)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn an_entry_is_made_once_and_again_after_damage() {
        let root = tempfile::tempdir().unwrap();
        let made = AtomicUsize::new(0);
        let fetch = || {
            let make = |path: &Path| {
                made.fetch_add(1, Ordering::Relaxed);
                Ok(fs::write(path, "whole")?)
            };
            let file = Cache::at(root.path())
                .unwrap()
                .file("name", 1, make)
                .unwrap();
            assert_eq!(fs::read(&file).unwrap(), b"whole");
            file
        };
        std::thread::scope(|scope| (0..16).for_each(|_| drop(scope.spawn(fetch))));
        assert_eq!(made.load(Ordering::Relaxed), 1);
        fs::write(fetch(), "whale").unwrap();
        fs::remove_file(fetch().with_file_name("checksum")).unwrap();
        fetch();
        assert_eq!(made.load(Ordering::Relaxed), 3);
    }

    #[test]
    fn a_failure_leaves_no_entry() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(root.path()).unwrap();
        let failed = cache.file("name", 1, |path| {
            fs::write(path, "half")?;
            anyhow::bail!("interrupted")
        });
        assert!(failed.is_err());
        let file = cache.file("name", 1, |path| Ok(fs::write(path, "whole")?));
        assert_eq!(fs::read(file.unwrap()).unwrap(), b"whole");
    }
}
