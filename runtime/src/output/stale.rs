//! Removes the device files of an earlier run, where the host's runtime truncates its own file.
//!
//! A run is a process and all that it starts. They add to the same files, as they do on the host.

use super::locked::{Locked, Opened};
use super::name::Destination;
use crate::log::note;
use crate::os::process;
use once_cell::race::OnceBox;
use std::env::var_os;
use std::fs::{self, File, Metadata};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Tells the processes that the program starts when the run began, in nanoseconds since 1970.
const RUN_START_VARIABLE: &str = "__GPU_PGO_RUN_START";
/// LLVM's host runtime sets this, so that only the first process of a run truncates its file.
const HOST_VARIABLE: &str = "__LLVM_PROFILE_RT_INIT_ONCE";

/// When this run began. The first call settles that.
pub fn start_run() -> SystemTime {
    static START: OnceBox<SystemTime> = OnceBox::new();
    *START.get_or_init(|| {
        let inherited = var_os(RUN_START_VARIABLE).and_then(|text| text.to_str()?.parse().ok());
        let nanoseconds = inherited.unwrap_or_else(|| {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
            let start = if has_instrumented_ancestor() { 0 } else { now };
            process::set_variable(RUN_START_VARIABLE, start.to_string().as_bytes());
            start
        });
        Box::new(UNIX_EPOCH + Duration::from_nanos(nanoseconds))
    })
}

/// Whether the run began in an ancestor that has LLVM's runtime but not ours. We cannot know when that
/// was, so no file counts as stale; the host's file is not truncated either.
fn has_instrumented_ancestor() -> bool {
    let is_set = |entry: &[u8]| entry.starts_with(HOST_VARIABLE.as_bytes());
    var_os(HOST_VARIABLE).is_some()
        && fs::read("/proc/self/environ").is_ok_and(|all| all.split(|&byte| byte == 0).any(is_set))
}

/// Dates a file by our own clock: the kernel's is coarser, and a file server's may be wrong.
pub fn date(file: &File) {
    let _ = file.set_modified(SystemTime::now().max(start_run()));
}

fn is_stale(file: std::io::Result<Metadata>) -> bool {
    let Ok(modified) = file.and_then(|file| file.modified()) else {
        return false;
    };
    // Some file systems keep whole seconds, or pairs of them.
    let is_rounded = modified
        .duration_since(UNIX_EPOCH)
        .is_ok_and(|age| age.subsec_nanos() == 0);
    modified + Duration::from_secs(if is_rounded { 2 } else { 0 }) < start_run()
}

/// Removes the destination's device files that are older than this run.
pub fn sweep(destination: &Destination) {
    let entries = fs::read_dir(&destination.directory)
        .into_iter()
        .flatten()
        .flatten();
    for entry in entries.filter(|entry| destination.owns(&entry.file_name())) {
        let path = entry.path();
        // Under the lock, another process of this run cannot replace the file after we have looked.
        let lock = Locked::open(&path, Duration::from_secs(1));
        if !matches!(lock, Ok(Opened::NotAFile)) && is_stale(fs::metadata(&path)) {
            match fs::remove_file(&path) {
                Ok(()) => note!("Removed {}, which an earlier run left", path.display()),
                Err(error) => note!("Cannot remove {}: {error}", path.display()),
            }
        }
    }
}
