//! The environment that `cargo xtask env` prints.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

pub struct Toolchain {
    variables: BTreeMap<String, String>,
}

/// `cargo xtask`, in the workspace.
pub fn xtask() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts watch some of these, and would run again each time they came or went.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo.current_dir(crate::workspace()).arg("xtask");
    cargo
}

impl Toolchain {
    /// Our commands and LLVM `version`. What is missing is set up, and a failure to is a panic.
    pub fn llvm(version: u32) -> &'static Self {
        Self::with(&format!("--llvm {version}"))
    }

    /// The same for any options of `cargo xtask env`.
    pub fn with(options: &str) -> &'static Self {
        static KNOWN: Mutex<BTreeMap<String, &Toolchain>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(options.to_owned())
            .or_insert_with(|| Box::leak(Box::new(Self::prepare(options))))
    }

    fn prepare(options: &str) -> Self {
        let output = xtask()
            .arg("env")
            .args(options.split_whitespace())
            .output()
            .expect("cargo starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "cargo xtask env {options}:\n{errors}"
        );
        let words = shlex::split(&String::from_utf8_lossy(&output.stdout)).expect("shell words");
        let variables = (words.iter().filter_map(|word| word.split_once('=')))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect();
        Self { variables }
    }

    /// The path in a variable such as `TOOLCHAIN_BIN` or `HIP_LIB_PATH`.
    pub fn path(&self, variable: &str) -> PathBuf {
        match self.variables.get(variable) {
            Some(value) => value.into(),
            None => panic!("`cargo xtask env` does not set {variable}: a toolchain is missing"),
        }
    }

    /// A command that is looked up, and runs, in this environment and free of the user's settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().contains("LLVM_PROFILE_") {
                command.env_remove(name);
            }
        }
        command.envs(&self.variables).stdin(Stdio::null());
        command
    }
}
