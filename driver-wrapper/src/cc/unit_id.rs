//! Keeps the names of static kernels the same in the build that counts and in the one that uses the counts.
//!
//! In relocatable device code those names end in an id that clang hashes from the whole command line,
//! profile flags included. Ours is hashed from the rest.

use std::ffi::{OsStr, OsString};
use std::hash::Hasher;
use std::path::{Component, Path};

use gpu_pgo_toolchain::response_file::Word;
use siphasher::sip::SipHasher13;

use super::command_line::{CommandLine, Input, Stage};
use super::profile::Setting;

/// `None` where it makes no difference, where the user has chosen, or where one id would serve several units.
pub fn flag(line: &CommandLine, words: &[Word], directory: &Path) -> Option<OsString> {
    let words: Vec<&OsStr> = words.iter().map(|word| word.text.as_os_str()).collect();
    let any_starts = |prefix: &str| {
        words
            .iter()
            .any(|word| word.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    let sources = line
        .inputs
        .iter()
        .filter(|&&input| input != Input::Linked)
        .count();
    let is_relocatable = any_starts("-fgpu-rdc") || any_starts("-fcuda-rdc");
    if !is_relocatable
        || sources != 1
        || line.stage < Stage::Compile
        || any_starts("-cuid")
        || any_starts("-fuse-cuid")
    {
        return None;
    }
    let is_program =
        |index: usize| line.stage == Stage::Link && index > 0 && words[index - 1] == "-o";
    let is_about_profiles = |word: &OsStr| {
        Setting::parse(word).is_some() || word.as_encoded_bytes().starts_with(b"-Xarch_")
    };
    let kept = words
        .iter()
        .enumerate()
        .filter(|(index, word)| !is_program(*index) && !is_about_profiles(word));
    let kept: Vec<_> = kept.map(|(_, word)| *word).collect();
    Some(format!("-cuid={:016x}", pinned_hash(directory, &kept)).into())
}

/// Stored profiles hold this value in the names of their kernels, so it can never change. That is
/// why each byte is spelled out, in the order in which the first release hashed it.
fn pinned_hash(directory: &Path, words: &[&OsStr]) -> u64 {
    let mut hasher = SipHasher13::new_with_keys(0, 0);
    let mut lengths = 0_u64;
    for part in directory
        .components()
        .filter(|part| *part != Component::RootDir)
    {
        let name = part.as_os_str().as_encoded_bytes();
        hasher.write(name);
        lengths = lengths.wrapping_add(name.len() as u64).rotate_right(2);
    }
    hasher.write(&lengths.to_le_bytes());
    hasher.write(&(words.len() as u64).to_le_bytes());
    for word in words {
        hasher.write(&(word.len() as u64).to_le_bytes());
        hasher.write(word.as_encoded_bytes());
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    fn id(directory: &[u8], command: &[u8]) -> OsString {
        let words = command.split(|&byte| byte == b' ').map(OsStr::from_bytes);
        let words = words.map(|text| Word {
            text: text.into(),
            origin: 0,
        });
        let words = Vec::from_iter(words);
        let directory = Path::new(OsStr::from_bytes(directory));
        flag(&CommandLine::read(&words, false), &words, directory).unwrap()
    }

    /// The values are from the first release's expression, under Rust 1.95's `DefaultHasher`.
    #[test]
    fn ids_are_those_of_the_first_release() {
        let counted = b"-fgpu-rdc -fprofile-generate -c a.hip";
        assert_eq!(id(b"/home/me/build", counted), "-cuid=f53a4e933f5e2755");
        assert_eq!(id(b"/", b"-fgpu-rdc a.hip"), "-cuid=e253d5e7604e643d");
        let odd = b"-fgpu-rdc  -DX=\xfe a.hip";
        assert_eq!(id(b"/a b/\xff/.x", odd), "-cuid=7c572b370710fd8c");
    }
}
