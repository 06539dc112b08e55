//! What only xtask needs to run other programs. The rest is in [`gpu_pgo_toolchain::process`].

use crate::folders::workspace;
use anyhow::{Context, Result, ensure};
use gpu_pgo_toolchain::process::{capture, pasteable, quote};
use std::process::Command;

/// Runs a command with its output on ours.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {}", quote(command.get_program())))?;
    ensure!(
        status.success(),
        "`{}` failed ({status})",
        pasteable(command)
    );
    Ok(())
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&capture(command)?.stdout).into_owned())
}

/// `cargo VERB --locked`, in the workspace.
pub fn cargo(verb: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(workspace()).args([verb, "--locked"]);
    // These describe xtask. Build scripts watch some, and would run again each time they came or went.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}
