//! The names of files that belong to one GPU architecture: `TARGET.REST`.
//!
//! | Name | Written by |
//! | --- | --- |
//! | `gfx90a.FINGERPRINT[-NUMBER].HOST_NAME` | the runtime, beside the host's raw profile `HOST_NAME` |
//! | `gfx90a:xnack-.HOST_NAME`, with more parts between the two | LLVM's own runtime |
//! | `gfx90a.app.profdata` | `gpu-pgo merge`, beside the host's `app.profdata`; `-fprofile-use` reads it |
//! | `gfx90a.IDENTITY.hsaco` | the runtime, for code that was compiled at run time; a report reads it |
//!
//! The launch values of a device profile `NAME` are beside it in `launch-values.NAME.txt`, with `.raw` for
//! `.profraw`. So no search for profiles, such as `gfx*` or `*profraw*`, finds them.

use crate::target;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SAVED_IMAGE_EXTENSION: &str = "hsaco";
const VALUES_START: &str = "launch-values.";
/// How the name of a profile ends, and then that of its launch values.
const VALUES_ENDS: [[&str; 2]; 2] = [[".profraw", ".raw.txt"], ["", ".txt"]];

/// The name of the file that is to `target` what `rest` is to the host.
pub fn join(target: &str, rest: &OsStr) -> OsString {
    OsString::from_iter([target.as_ref(), ".".as_ref(), rest])
}

/// The two parts of such a name. `None` says that the file is the host's, as `gfx90a.profraw` is.
pub fn split(name: &OsStr) -> Option<(&str, &OsStr)> {
    let (target, rest) = first_part(name)?;
    (target::is_gpu(target::processor(target)) && rest != "profraw").then_some((target, rest))
}

fn first_part(name: &OsStr) -> Option<(&str, &OsStr)> {
    let mut parts = name.as_bytes().splitn(2, |&byte| byte == b'.');
    let first = str::from_utf8(parts.next()?).ok()?;
    Some((first, OsStr::from_bytes(parts.next()?)))
}

/// The file with the launch values of a profile.
pub fn values_of(profile: &Path) -> PathBuf {
    let name = profile.file_name().unwrap_or_default().as_bytes();
    let rest = VALUES_ENDS
        .iter()
        .find_map(|[old, new]| with_end(name, old, new));
    profile.with_file_name(OsString::from_iter([
        VALUES_START.into(),
        rest.unwrap_or_default(),
    ]))
}

/// The name of the profile, if this is that of its launch values.
pub fn profile_of_values(name: &OsStr) -> Option<OsString> {
    let rest = name.as_bytes().strip_prefix(VALUES_START.as_bytes())?;
    VALUES_ENDS
        .iter()
        .find_map(|[new, old]| with_end(rest, old, new))
}

fn with_end(name: &[u8], old: &str, new: &str) -> Option<OsString> {
    let start = OsStr::from_bytes(name.strip_suffix(old.as_bytes())?);
    Some(OsString::from_iter([start, new.as_ref()]))
}

/// The name of a saved code object. `identity` tells it from others in its folder.
pub fn saved_image(architecture: &str, identity: u64) -> String {
    format!("{architecture}.{identity:016x}.{SAVED_IMAGE_EXTENSION}")
}

/// The `identity` in a name that [`saved_image`] gave.
pub fn saved_image_identity(file: &Path) -> Option<u64> {
    let name = file.file_name()?;
    let (architecture, rest) = first_part(name)?;
    let identity = u64::from_str_radix(first_part(rest)?.0, 16).ok()?;
    (*name == *saved_image(architecture, identity)).then_some(identity)
}

/// Holds only for what [`saved_image`] can give, so that no code object of the user's is taken for one.
pub fn is_saved_image(file: &Path) -> bool {
    saved_image_identity(file).is_some()
}

/// The name of a raw profile that the runtime writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceProfile<'a> {
    pub architecture: &'a str,
    /// Equal for images whose profiles can be added up.
    pub fingerprint: u64,
    /// 0 for the image's usual file. The others serve when that one cannot be used.
    pub number: u64,
    /// The name of the host's profile, without its folder.
    pub host_name: &'a OsStr,
}

impl<'a> DeviceProfile<'a> {
    /// The architecture comes from the device, so what a file name should not hold becomes `_`.
    pub fn name(&self) -> OsString {
        let is_odd = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-';
        let image = match self.number {
            0 => format!("{:016x}", self.fingerprint),
            number => format!("{:016x}-{number}", self.fingerprint),
        };
        let architecture = self.architecture.replace(is_odd, "_");
        join(&architecture, &join(&image, self.host_name))
    }

    /// Reads only what [`Self::name`] can give, so that the runtime takes no other file for its own.
    pub fn parse(name: &'a OsStr) -> Option<Self> {
        let (architecture, rest) = split(name)?;
        let (image, host_name) = first_part(rest)?;
        let (fingerprint, number) = image.split_once('-').unwrap_or((image, "0"));
        let parsed = Self {
            architecture,
            fingerprint: u64::from_str_radix(fingerprint, 16).ok()?,
            number: number.parse().ok()?,
            host_name,
        };
        (parsed.name() == name).then_some(parsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_its_target() {
        for (name, target) in [
            ("default.profraw", None),
            ("gfx90a.1f2e.default.profraw", Some("gfx90a")),
            ("gfx90a:xnack-.1.default.profraw", Some("gfx90a:xnack-")),
            ("gfx10-3-generic.app.profdata", Some("gfx10-3-generic")),
            ("sm_90a.1f.a.profraw", Some("sm_90a")),
            ("gfx90a.profraw", None),
            ("gfx90a", None),
            ("gfx90a-test.123.profraw", None),
        ] {
            let parts = split(name.as_ref());
            assert_eq!(parts.map(|(target, _)| target), target, "{name}");
            assert!(parts.is_none_or(|(target, rest)| join(target, rest) == name));
        }
    }

    #[test]
    fn a_profiles_name_reads_back() {
        let host_name = OsStr::from_bytes(b"a b.\xff.profraw");
        for (number, start) in [
            (0, "gfx90a.00000000000000ab."),
            (2, "gfx90a.00000000000000ab-2."),
        ] {
            let profile = DeviceProfile {
                architecture: "gfx90a",
                fingerprint: 0xab,
                number,
                host_name,
            };
            let name = profile.name();
            assert_eq!(
                name.as_bytes(),
                [start.as_bytes(), host_name.as_bytes()].concat()
            );
            assert_eq!(DeviceProfile::parse(&name), Some(profile));
        }
    }

    #[test]
    fn launch_values_are_named_after_their_profile() {
        for (profile, values) in [
            ("gfx942.a.profdata", "launch-values.gfx942.a.profdata.txt"),
            ("sm_90.1f.a.profraw", "launch-values.sm_90.1f.a.raw.txt"),
        ] {
            let folder = Path::new("pgo");
            assert_eq!(values_of(&folder.join(profile)), folder.join(values));
            assert_eq!(profile_of_values(values.as_ref()), Some(profile.into()));
        }
    }

    #[test]
    fn a_saved_image_is_known_by_its_name() {
        let name = saved_image("gfx942", 0xab);
        assert_eq!(name, "gfx942.00000000000000ab.hsaco");
        assert_eq!(saved_image_identity(name.as_ref()), Some(0xab));
        assert!(is_saved_image(name.as_ref()));
        for other in ["prelude.h", "kernel.hsaco", "gfx942.add.hsaco"] {
            assert!(!is_saved_image(other.as_ref()), "{other}");
        }
    }

    #[test]
    fn an_architecture_cannot_leave_the_folder() {
        let profile = DeviceProfile {
            architecture: "../sm_90:x+",
            fingerprint: 1,
            number: 0,
            host_name: "a".as_ref(),
        };
        assert_eq!(profile.name(), "___sm_90_x_.0000000000000001.a");
    }

    #[test]
    fn other_files_are_not_the_runtimes() {
        for name in [
            "a.profraw",
            "gfx90a.a.profraw",
            "gfx90a.hsa0.a.profraw",
            "gfx90a:xnack-.00000000000000ab.a.profraw",
            "gfx90a.00000000000000ab-.a.profraw",
            "saved.00000000000000ab.a.profraw",
        ] {
            assert_eq!(DeviceProfile::parse(name.as_ref()), None, "{name}");
        }
    }
}
