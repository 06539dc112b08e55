//! `cargo xtask test`: all of the workspace's tests, with their toolchains set up first.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::process;
use anyhow::Result;

pub fn run(arguments: &[String]) -> Result<()> {
    // The tests would set these up too, but with the progress hidden.
    for llvm in [23, 22] {
        Environment::prepare(Choice::llvm(llvm))?;
    }
    process::run(
        process::cargo()
            .args(["test", "--workspace", "--locked", "--no-fail-fast"])
            .args(arguments),
    )
}
