//! A file under the whole-file `fcntl` write lock that compiler-rt takes too.

use crate::os::file;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub struct Locked(File);

pub enum Opened {
    Locked(Locked),
    Missing,
    NotAFile,
    /// Another process has kept it locked.
    Held,
    Unlockable(String),
}

impl Locked {
    /// Waits for another process's lock for as long as `patience`.
    pub fn open(path: &Path, patience: Duration) -> io::Result<Opened> {
        let deadline = Instant::now() + patience;
        let mut pause = Duration::from_micros(100);
        loop {
            let opened = fs::symlink_metadata(path).and_then(|found| {
                let open = || file::open(File::options().read(true).write(true), path);
                found.is_file().then(open).transpose()
            });
            let file = match opened {
                Ok(Some(file)) => file,
                Ok(None) => return Ok(Opened::NotAFile),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Opened::Missing),
                Err(error) => return Err(error),
            };
            match file::try_lock(&file) {
                Ok(true) => {
                    let locked = Self(file);
                    // Whoever had the lock before us may have replaced the file.
                    if locked.is_still_at(path)? {
                        return Ok(Opened::Locked(locked));
                    }
                }
                Ok(false) => std::thread::sleep(pause),
                Err(error) => return Ok(Opened::Unlockable(error.to_string())),
            }
            if Instant::now() >= deadline {
                return Ok(Opened::Held);
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn is_still_at(&self, path: &Path) -> io::Result<bool> {
        let ours = self.0.metadata()?;
        let is_ours = |there: fs::Metadata| (there.dev(), there.ino()) == (ours.dev(), ours.ino());
        Ok(fs::metadata(path).is_ok_and(is_ours))
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Locked {
    /// Unlocks before it closes, because a child forked meanwhile would keep the lock.
    fn drop(&mut self) {
        file::unlock(&self.0);
    }
}
