//! Tells whether two paths lead to one file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// What is the same for every name of a file, through links of either kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    /// `None` unless the path leads to a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Self {
            device: file.dev(),
            inode: file.ino(),
        })
    }
}
