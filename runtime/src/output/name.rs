//! Where device files go: beside a host profile, and named after it.

use crate::os::process;
use gpu_pgo_contract::file_name::{DeviceProfile, profile_of_values};
use once_cell::race::OnceBox;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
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
        let name = DeviceProfile {
            architecture,
            fingerprint,
            number,
            host_name: &self.host_name,
        };
        self.directory.join(name.name())
    }

    /// Whether [`Self::file`] can give this name, or that of the profile whose launch values have it.
    pub fn owns(&self, name: &OsStr) -> bool {
        let profile = profile_of_values(name);
        let name = profile.as_deref().unwrap_or(name);
        DeviceProfile::parse(name).is_some_and(|name| name.host_name == self.host_name)
    }
}

/// The same in each call of this process, and in no other process.
pub fn own_number() -> u64 {
    static FIRST: OnceBox<u64> = OnceBox::new();
    // A forked child inherits the first part.
    FIRST.get_or_init(|| Box::new(unique_number())) ^ u64::from(std::process::id())
}

/// A number that no other call gives, on this machine or on another that shares the folder.
/// Nothing ever has to arrive at it again, so the hash may change with Rust.
pub fn unique_number() -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let call = CALLS.fetch_add(1, Ordering::Relaxed);
    let mut hasher = DefaultHasher::new();
    (
        process::host_name(),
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
    fn a_file_lies_beside_the_hosts_and_ends_with_its_name() {
        let destination = Destination::beside(Path::new("out/a b.profraw"));
        let file = |number| destination.file("gfx90a", 0xab, number);
        assert_eq!(
            file(0),
            Path::new("out/gfx90a.00000000000000ab.a b.profraw")
        );
        assert_eq!(
            file(2),
            Path::new("out/gfx90a.00000000000000ab-2.a b.profraw")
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
