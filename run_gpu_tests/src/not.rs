//! The built-in `not`, for toolchains that ship none.

use std::ffi::OsString;
use std::process::Command;

/// Succeeds if the command exits with a failure or, with `--crash`, if a signal ends it.
pub fn main(arguments: impl Iterator<Item = OsString>) -> u8 {
    let mut arguments = arguments.peekable();
    let expects_crash = arguments.next_if(|word| word == "--crash").is_some();
    let Some(program) = arguments.next() else {
        eprintln!("usage: not [--crash] COMMAND...");
        return 1;
    };
    match Command::new(&program).args(arguments).status() {
        Ok(status) => match status.code() {
            None if expects_crash => 0,
            Some(code) if code != 0 && !expects_crash && !could_not_run(code) => 0,
            Some(0) if !expects_crash => 1,
            _ => {
                eprintln!("not: {} ended with {status}", program.display());
                1
            }
        },
        Err(error) => {
            eprintln!("not: cannot run {}: {error}", program.display());
            1
        }
    }
}

/// What a shell or the dynamic loader returns for a program that never started.
fn could_not_run(code: i32) -> bool {
    code == 126 || code == 127
}
