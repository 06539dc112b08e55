//! Where an `llvm-profdata` may be installed.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::tools::{PROFDATA, setting};
use crate::Toolchain;
use crate::process::find_program;

/// The compilers to look for on `PATH` where the user names none, the likeliest first.
pub const COMPILERS: [&str; 4] = ["clang++", "amdclang++", "hipcc", "clang"];

/// From the most likely to the least; the costly ones are looked for only when needed.
pub fn candidates() -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = std::env::split_paths(&path).collect();
    let on_path: Vec<_> = folders.iter().map(|bin| bin.join(PROFDATA)).collect();
    let of_compilers = COMPILERS
        .into_iter()
        .filter_map(|compiler| Toolchain::probe(compiler).ok()?.tool(PROFDATA).ok());
    let rocm = setting("ROCM_PATH").unwrap_or_else(|| "/opt/rocm".into());
    let of_rocm = [rocm.join("llvm/bin").join(PROFDATA)];
    let versioned = std::iter::once(folders).flat_map(|folders| versioned_in(&folders));
    std::iter::once(PathBuf::from(PROFDATA))
        .chain(of_compilers)
        .chain(of_rocm)
        .chain(on_path)
        .chain(versioned)
        .filter_map(find_program)
}

/// Such as `llvm-profdata-22`, the highest number first.
fn versioned_in(folders: &[PathBuf]) -> Vec<PathBuf> {
    let entries = folders
        .iter()
        .flat_map(|folder| folder.read_dir())
        .flatten();
    let numbered = |path: PathBuf| {
        let suffix = path.file_name()?.to_str()?.strip_prefix(PROFDATA)?;
        Some((suffix.strip_prefix('-')?.parse::<u32>().ok()?, path))
    };
    let mut tools: Vec<_> = entries
        .filter_map(|entry| numbered(entry.ok()?.path()))
        .collect();
    tools.sort_by_key(|&(number, _)| Reverse(number));
    tools.into_iter().map(|(_, path)| path).collect()
}
