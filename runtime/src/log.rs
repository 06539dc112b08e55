//! Failures, and the lines that we write to stderr.

use crate::os::process;
use std::fmt::{self, Arguments, Display};
use std::hash::{DefaultHasher, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

/// Why something could not be done, as words for the user.
#[derive(Debug, PartialEq, Eq)]
pub struct Failure(pub String);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

macro_rules! failure {
    ($($text:tt)*) => { $crate::log::Failure(format!($($text)*)) };
}

/// A line for those who set `LLVM_PROFILE_VERBOSE`.
macro_rules! note {
    ($($text:tt)*) => {
        if $crate::settings::get().is_verbose {
            $crate::log::write_note(format_args!($($text)*))
        }
    };
}

/// A line for everyone. A later drain that fails in the same way does not repeat it.
macro_rules! warn {
    ($($text:tt)*) => { $crate::log::write_warning(format_args!($($text)*)) };
}

pub fn write_note(text: Arguments) {
    process::write_stderr(&format!("LLVM Profile Note: {text}\n"));
}

pub fn write_warning(text: Arguments) {
    let line = format!("LLVM Profile Warning: gpu-pgo: {text}").replace('\n', "\\n") + "\n";
    if is_new(&line) {
        process::write_stderr(&line);
    }
}

/// Takes no lock, so that a fork can never leave one held.
fn is_new(line: &str) -> bool {
    static SEEN: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];
    let mut hasher = DefaultHasher::new();
    hasher.write(line.as_bytes());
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
