//! Messages to the user.

use std::fmt::Display;

use crate::sys;

pub fn warn(message: impl Display) {
    sys::write_to_stderr(format!("gpu-pgo emulator: {message}\n").as_bytes());
}

/// Ends the program with SIGABRT, for what the emulator cannot do.
pub fn fatal(message: impl Display) -> ! {
    warn(message);
    std::process::abort()
}
