//! Children that end with their parent. The standard library has only an `unsafe` way to that.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use anyhow::{Context, Result};
use rustix::process::{Signal, set_parent_process_death_signal};

/// Starts a child that ends with this process, as it would if it had taken this process over.
pub fn spawn_tied(command: &mut Command) -> Result<Child> {
    // SAFETY: the closure makes one system call, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            let _ = set_parent_process_death_signal(Some(Signal::TERM));
            Ok(())
        });
    }
    (command.spawn()).with_context(|| format!("cannot run {}", command.get_program().display()))
}
