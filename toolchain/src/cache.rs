//! Files that are made once and shared by parallel builds.
//!
//! An entry is a directory named after a key. Its file appears by a rename, and is trusted only while
//! it matches the checksum beside it.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{Access, access};
use siphasher::sip::SipHasher13;

use crate::files;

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
            .filter(|cache| access(&cache.root, Access::WRITE_OK).is_ok())
            .map_or_else(|| Self::private_in(&env::temp_dir()), Ok)
    }

    pub fn at(root: &Path) -> Result<Self> {
        fs::create_dir_all(root).with_context(|| format!("cannot create {}", root.display()))?;
        Ok(Self {
            root: std::path::absolute(root)?,
        })
    }

    /// This user's own cache, in a directory that everyone may write to.
    pub fn private_in(directory: &Path) -> Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let root = directory.join(format!("gpu-pgo-{user}"));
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
        let mut sum = Vec::new();
        files::replace_with(&file, |new_file| {
            make(new_file)?;
            sum = checksum(new_file).with_context(|| format!("{name} was not made"))?;
            Ok(())
        })?;
        files::replace(&checksum_file, sum)?;
        Ok(file)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A symbolic link to `target`, of the same name.
    pub fn link_to(&self, target: &Path) -> Result<PathBuf> {
        let entry = self.root.join(format!("{:016x}", digest(target)));
        let link = entry.join(target.file_name().unwrap_or_default());
        files::replace_link(target, &link)?;
        Ok(link)
    }

    /// A file with these contents, at a path that no other contents get.
    pub fn file_with(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        self.file(name, contents, |path| {
            fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

/// Tells values apart within one build of this program. Rust may change which bytes stand for a
/// value, so this suits keys whose change costs only time, and not what users keep.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = SipHasher13::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Changes when the program is replaced.
pub(crate) fn stamp(program: &Path) -> u64 {
    let file = program.metadata().ok();
    digest((
        std::path::absolute(program).ok(),
        file.map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec())),
    ))
}

/// Finds damage. It is too weak to tell files apart.
fn checksum(file: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(file).ok()?;
    Some(format!("{:08x} {}\n", crc32fast::hash(&bytes), bytes.len()).into_bytes())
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
    fn contents_with_one_checksum_get_a_file_each() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::at(root.path()).unwrap();
        // They differ by the polynomial of CRC-32.
        let twins = [[0; 5], [0x41, 0x06, 0x71, 0xdb, 0x01]];
        assert_eq!(crc32fast::hash(&twins[0]), crc32fast::hash(&twins[1]));
        let files = twins.map(|contents| cache.file_with("name", &contents).unwrap());
        assert_eq!(files.map(|file| fs::read(file).unwrap()), twins);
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
