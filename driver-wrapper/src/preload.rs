//! Puts a library into a command and its children.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gpu_pgo_contract::libraries::ASAN_ANY_LINK_ORDER;
use gpu_pgo_toolchain::cache::Cache;

const PRELOAD: &str = "LD_PRELOAD";
const ASAN_OPTIONS: &str = "ASAN_OPTIONS";

/// Adds `library` to the end of the command's `LD_PRELOAD`, and drops any other of its name.
pub fn add(command: &mut Command, library: &Path) -> Result<()> {
    let earlier = value_for(command, PRELOAD);
    let is_replaced = |entry: &[u8]| {
        let path = Path::new(OsStr::from_bytes(entry));
        path.read_link().as_deref().unwrap_or(path).file_name() == library.file_name()
    };
    let added = plain_name(library)?;
    let entries: Vec<_> = earlier
        .as_bytes()
        .split(is_separator)
        .filter(|entry| !entry.is_empty() && !is_replaced(entry))
        .chain([added.as_os_str().as_bytes()])
        .collect();
    command.env(PRELOAD, OsString::from_vec(entries.join(&b':')));

    let mut options = value_for(command, ASAN_OPTIONS);
    if !options.as_bytes().ends_with(ASAN_ANY_LINK_ORDER.as_bytes()) {
        options.push(if options.is_empty() { "" } else { ":" });
        options.push(ASAN_ANY_LINK_ORDER);
        command.env(ASAN_OPTIONS, options);
    }
    Ok(())
}

/// What the command would find in a variable.
fn value_for(command: &Command, variable: &str) -> OsString {
    match command.get_envs().find(|(name, _)| *name == variable) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(variable),
    }
    .unwrap_or_default()
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// A name for `file` that needs no quoting, which `LD_PRELOAD` and ROCm's variables do not have. For an
/// awkward path it is a link in the cache, or below /tmp if the cache's own path is awkward.
pub fn plain_name(file: &Path) -> Result<PathBuf> {
    let path = path::absolute(file)?;
    if is_plain(&path) {
        return Ok(path);
    }
    match Cache::open()? {
        cache if is_plain(cache.root()) => cache.link_to(&path),
        _ => Cache::private_in("/tmp".as_ref())?.link_to(&path),
    }
}

fn is_plain(path: &Path) -> bool {
    let is_awkward = |byte: &u8| byte.is_ascii_whitespace() || b":$,\"'\\".contains(byte);
    !path.as_os_str().as_bytes().iter().any(is_awkward)
}
