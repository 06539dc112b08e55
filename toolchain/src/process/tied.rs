//! Children that end with their parent. The standard library has only an `unsafe` way to that.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::process::{Signal, set_parent_process_death_signal};

use super::inherited;

/// Makes the child as it would be if it had taken this process over: it starts with the signals
/// that this process started with, and it ends with this process.
pub fn tie(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes one system call, which is allowed between fork and exec.
    unsafe {
        inherited::hand_on(command).pre_exec(|| {
            let _ = set_parent_process_death_signal(Some(Signal::TERM));
            Ok(())
        })
    }
}

/// Starts a child after [`tie`].
pub fn spawn_tied(command: &mut Command) -> Result<Child> {
    let child = tie(command).spawn();
    child.with_context(|| format!("cannot run {}", command.get_program().display()))
}
