//! Puts a library into a command and its children.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

const PRELOAD: &str = "LD_PRELOAD";

/// Adds `library` to the end of the command's `LD_PRELOAD`, and drops any other of its name.
pub fn add(command: &mut Command, library: &Path) -> Result<()> {
    let earlier = match command.get_envs().find(|(name, _)| *name == PRELOAD) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(PRELOAD),
    };
    let earlier = earlier.unwrap_or_default();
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
    Ok(())
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// A name for `file` that needs no quoting, which `LD_PRELOAD` and ROCm's variables do not have. For an
/// awkward path it is that of a descriptor which this process keeps open, also across `exec`.
pub fn plain_name(file: &Path) -> Result<PathBuf> {
    /// Above those that scripts redirect.
    const LOWEST_DESCRIPTOR: i32 = 200;

    let path = path::absolute(file)?;
    let is_awkward = |byte: &u8| byte.is_ascii_whitespace() || b":$,\"'\\".contains(byte);
    if !path.as_os_str().as_bytes().iter().any(is_awkward) {
        return Ok(path);
    }
    let cannot_open = || format!("cannot open {}", path.display());
    let file = File::open(&path).with_context(cannot_open)?;
    let kept = fcntl_dupfd_cloexec(&file, LOWEST_DESCRIPTOR).with_context(cannot_open)?;
    fcntl_setfd(&kept, FdFlags::empty()).with_context(cannot_open)?;
    let descriptor = kept.into_raw_fd();
    Ok(format!("/proc/{}/fd/{descriptor}", std::process::id()).into())
}
