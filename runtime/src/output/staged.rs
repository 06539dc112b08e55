//! A whole file under a temporary name that `*.profraw` does not match.

use super::name::unique_number;
use crate::os::file;
use crate::os::signals;
use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Large enough for a small profile to take one system call.
const BUFFER_BYTES: usize = 64 << 10;
/// The size of one write. For larger ones the page cache takes huge pages, which a virtual machine may
/// be slow to get.
const MOST_WRITTEN_BYTES: usize = 128 << 10;

/// The file is removed on drop, unless it has been given its real name.
pub struct Staged(PathBuf);

impl Staged {
    pub fn holding(target: &Path, pieces: &[Cow<[u8]>]) -> io::Result<Self> {
        let path = target.with_file_name(format!(".gpu-pgo-{:016x}.tmp", unique_number()));
        let create = || file::open(File::options().write(true).create_new(true), &path);
        let file = match (create(), path.parent()) {
            (Err(error), Some(directory)) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(directory).and_then(|()| create())
            }
            (result, _) => result,
        }?;
        let staged = Self(path);
        signals::without_write_signals(|| {
            let mut writer = BufWriter::with_capacity(BUFFER_BYTES, &file);
            pieces
                .iter()
                .flat_map(|piece| piece.chunks(MOST_WRITTEN_BYTES))
                .try_for_each(|chunk| writer.write_all(chunk))?;
            writer.flush()
        })?;
        super::stale::date(&file);
        file::close(file)?;
        Ok(staged)
    }

    /// A pool that several users share must stay writable for all of them.
    pub fn take_permissions(&self, earlier: &File) {
        let _ = earlier
            .metadata()
            .and_then(|found| fs::set_permissions(&self.0, found.permissions()));
    }

    pub fn replace(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.0, target)?;
        self.disarm();
        Ok(())
    }

    /// Becomes `target` unless that exists by now, and says whether it did.
    pub fn create(self, target: &Path) -> io::Result<bool> {
        let outcome = match file::rename_if_free(&self.0, target) {
            Ok(()) => {
                self.disarm();
                return Ok(true);
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(error),
            // Network file systems refuse such a rename, but have links.
            Err(_) => fs::hard_link(&self.0, target),
        };
        match outcome {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn disarm(mut self) {
        self.0 = PathBuf::new();
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            let _ = fs::remove_file(&self.0);
        }
    }
}
