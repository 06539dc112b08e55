//! The built-in `not`, for toolchains that ship none.

use std::ffi::OsString;
use std::process::Command;

/// Succeeds if the command exits with a failure or, with `--crash`, if it crashes.
pub fn main(arguments: impl Iterator<Item = OsString>) -> u8 {
    let mut arguments = arguments.peekable();
    let expects_crash = arguments.next_if(|word| word == "--crash").is_some();
    let Some(program) = arguments.next() else {
        eprintln!("usage: not [--crash] COMMAND...");
        return 1;
    };
    let status = match Command::new(&program).args(arguments).status() {
        Ok(status) => status,
        Err(error) => {
            eprintln!("not: cannot run {}: {error}", program.display());
            return 1;
        }
    };
    // A crash is a signal. LLVM's `not` also takes 126 and 127 for one: a shell's "cannot run it".
    let crashed = matches!(status.code(), None | Some(126 | 127));
    if crashed == expects_crash && !status.success() {
        return 0;
    }
    eprintln!("not: {} ended with {status}", program.display());
    1
}
