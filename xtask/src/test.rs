//! `cargo xtask test`: all of the workspace's tests, with their toolchains set up first.

use crate::{fetch, process};
use anyhow::Result;

pub fn run(arguments: &[String]) -> Result<()> {
    // The tests would set these up too, but with the progress hidden.
    fetch::run(&[])?;
    process::run(
        process::cargo()
            .args(["test", "--workspace", "--locked", "--no-fail-fast"])
            .args(arguments),
    )
}
