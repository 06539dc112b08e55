//! The lines that we write to stderr. Nothing here takes a lock, so a fork can leave none held.

use crate::os::process::write_stderr;
use crate::run_log;
use std::fmt::Arguments;
use std::hash::{DefaultHasher, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// A line for those who set `LLVM_PROFILE_VERBOSE`.
macro_rules! note {
    ($($text:tt)*) => {
        if $crate::log::is_verbose() {
            $crate::log::write_note(format_args!($($text)*))
        }
    };
}

/// A line for everyone. A later drain that fails in the same way does not repeat it.
macro_rules! warning {
    ($($text:tt)*) => { $crate::log::write_warning(format_args!($($text)*)) };
}

/// The whole line of a warning, as a constant, for where nothing may be allocated.
macro_rules! fixed_warning {
    ($text:literal) => {
        concat!("LLVM Profile Warning: gpu-pgo: ", $text, "\n")
    };
}

pub(crate) use {fixed_warning, note, warning};

static IS_VERBOSE: AtomicBool = AtomicBool::new(false);

pub fn set_verbose(is_verbose: bool) {
    IS_VERBOSE.store(is_verbose, Ordering::Relaxed);
}

pub fn is_verbose() -> bool {
    IS_VERBOSE.load(Ordering::Relaxed)
}

pub fn write_note(text: Arguments) {
    write_stderr(&format!("LLVM Profile Note: {text}\n"));
}

pub fn write_warning(text: Arguments) {
    let text = text.to_string().replace('\n', "\\n");
    if is_new(&text) {
        write_stderr(&format!(fixed_warning!("{}"), text));
        run_log::warned(&text);
    }
}

/// Remembers the first 256 lines by their hashes. Any after those count as new each time.
fn is_new(line: &str) -> bool {
    static SEEN: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];
    let mut hasher = DefaultHasher::new();
    hasher.write(line.as_bytes());
    // Zero stands for a free slot.
    let hash = hasher.finish() | 1;
    for slot in &SEEN {
        match slot.compare_exchange(0, hash, Ordering::Relaxed, Ordering::Relaxed) {
            Ok(_) => return true,
            Err(seen) if seen == hash => return false,
            Err(_) => {}
        }
    }
    true
}
