//! The names of device files: `ARCHITECTURE.FINGERPRINT[-NUMBER].HOST_NAME`.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

/// The folder and the name of a host profile.
pub struct Destination {
    pub directory: PathBuf,
    host_name: OsString,
    /// Set for a host profile such as `/dev/null`, which says that none is wanted.
    pub is_discarded: bool,
}

impl Destination {
    pub fn beside(host_file: &Path) -> Self {
        let directory = host_file
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty());
        Self {
            directory: directory.unwrap_or(Path::new(".")).into(),
            host_name: host_file.file_name().unwrap_or_default().into(),
            is_discarded: host_file == Path::new("/dev/null"),
        }
    }

    /// Number 0 is the image's usual file. The others serve when that one cannot be used.
    pub fn file(&self, architecture: &str, fingerprint: u64, number: u64) -> PathBuf {
        let architecture = architecture.replace(|letter| !is_portable(letter), "_");
        let mut name = OsString::from(match number {
            0 => format!("{architecture}.{fingerprint:016x}."),
            _ => format!("{architecture}.{fingerprint:016x}-{number}."),
        });
        name.push(&self.host_name);
        self.directory.join(name)
    }

    /// Whether [`Self::file`] can give this name.
    pub fn owns(&self, name: &OsStr) -> bool {
        let prefix = name.as_bytes().strip_suffix(self.host_name.as_bytes());
        let prefix = prefix.and_then(|prefix| str::from_utf8(prefix).ok()?.strip_suffix('.'));
        let Some((architecture, image)) = prefix.and_then(|prefix| prefix.split_once('.')) else {
            return false;
        };
        let (fingerprint, number) = image.split_once('-').unwrap_or((image, "0"));
        (architecture.starts_with("gfx") || architecture.starts_with("sm_"))
            && architecture.chars().all(is_portable)
            && fingerprint.len() == 16
            && fingerprint.bytes().all(|digit| digit.is_ascii_hexdigit())
            && number.parse::<u64>().is_ok()
    }
}

fn is_portable(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '-'
}

/// A number that no other call gives, on this machine or on another that shares the folder.
pub fn unique_number() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = CALLS.fetch_add(1, Ordering::Relaxed);
    let mut hasher = DefaultHasher::new();
    (
        crate::os::process::host_name(),
        std::process::id(),
        SystemTime::now(),
        call,
    )
        .hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_portable_and_ends_with_the_hosts() {
        let destination = Destination::beside(Path::new("out/a b.profraw"));
        let file = |number| destination.file("gfx90a:xnack+", 0xab, number);
        assert_eq!(
            file(0),
            Path::new("out/gfx90a_xnack_.00000000000000ab.a b.profraw")
        );
        assert_eq!(
            file(2),
            Path::new("out/gfx90a_xnack_.00000000000000ab-2.a b.profraw")
        );
        assert!(
            [0, 2]
                .iter()
                .all(|&number| destination.owns(file(number).file_name().unwrap()))
        );
    }

    #[test]
    fn other_files_are_not_ours() {
        let destination = Destination::beside(Path::new("a.profraw"));
        for name in [
            "a.profraw",
            "gfx90a.a.profraw",
            "gfx90a.hsa0.a.profraw",
            "saved.00000000000000ab.a.profraw",
            "gfx90a.00000000000000ab.ba.profraw",
            // These belong to the host files `1.a.profraw` and `x.a.profraw`.
            "gfx90a.00000000000000ab.1.a.profraw",
            "gfx90a.00000000000000ab.x.a.profraw",
        ] {
            assert!(!destination.owns(OsStr::new(name)), "{name}");
        }
    }
}
