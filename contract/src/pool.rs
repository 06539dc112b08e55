//! The name of the host profiles that `gpu-pgo run` collects: `PROGRAM-%4m.profraw`.
//!
//! LLVM's `%m` stands for a signature of little more than the sizes of a module's profile, which two
//! small programs often share. So the runtime fills in `PROGRAM` as each module starts, before
//! LLVM's runtime reads the pattern there.

use siphasher::sip::SipHasher13;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::hash::Hasher;
use std::os::unix::fs::MetadataExt;

const PROGRAM_DIGITS: usize = 16;

/// The `PROGRAM` of a module with a build id. Pools are named by it, so the hash is fixed.
pub fn program_of_build(build_id: &[u8]) -> u64 {
    SipHasher13::new().hash(build_id)
}

/// That of any other module, by its file.
pub fn program_of_file(name: &OsStr, file: &Metadata) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write(name.as_encoded_bytes());
    for number in [file.size() as i64, file.mtime(), file.mtime_nsec()] {
        hasher.write(&number.to_le_bytes());
    }
    hasher.finish()
}

/// The `PROGRAM` in the name of a host profile.
pub fn program_in(name: &OsStr) -> Option<u64> {
    let (digits, _) = name.to_str()?.split_once('-')?;
    u64::from_str_radix(digits, 16)
        .ok()
        .filter(|_| digits.len() == PROGRAM_DIGITS)
}

/// With a `size` of 0, each process has files of its own.
pub fn pattern(size: u8) -> String {
    let unknown_program = "0".repeat(PROGRAM_DIGITS);
    match size {
        0 => format!("{unknown_program}-%m-%p-%h.profraw"),
        size => format!("{unknown_program}-%{size}m.profraw"),
    }
}

/// The same pattern for another program, if `name` is one of ours.
pub fn for_program(name: &str, program: u64) -> Option<String> {
    let (earlier, rest) = name.split_at_checked(PROGRAM_DIGITS)?;
    let is_ours = earlier.bytes().all(|byte| byte.is_ascii_hexdigit()) && rest.starts_with("-%");
    is_ours.then(|| format!("{program:016x}{rest}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_replaces_the_program_of_its_parent() {
        let parents = for_program(&pattern(4), 0xab).unwrap();
        assert_eq!(parents, "00000000000000ab-%4m.profraw");
        assert_eq!(program_in(parents.as_ref()), Some(0xab));
        assert_eq!(program_in("ab-1_0.profraw".as_ref()), None);
        let childs = for_program(&parents, u64::MAX).unwrap();
        assert_eq!(childs, "ffffffffffffffff-%4m.profraw");
        assert!(for_program(&pattern(0), 1).is_some());
        for other in [
            "%4m.profraw",
            "0123456789abcdef.profraw",
            "my-own-long-name-%m",
        ] {
            assert_eq!(for_program(other, 1), None);
        }
    }
}
