//! Keeps the names of static kernels the same in the build that counts and in the one that uses the counts.
//!
//! In relocatable device code those names end in an id that clang hashes from the whole command line,
//! profile flags included. Ours is hashed from the rest.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::command_line::{CommandLine, Input, Stage};
use super::profile::Setting;
use crate::cache;
use crate::toolchain::response_file::Word;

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
    let kept: Vec<_> = kept.map(|(_, word)| word).collect();
    Some(format!("-cuid={:016x}", cache::digest((directory, kept))).into())
}
