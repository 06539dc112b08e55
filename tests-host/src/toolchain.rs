//! The environment that `cargo xtask env` prints.

use crate::isolation::{describes_the_package, isolated};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

pub struct Toolchain {
    variables: BTreeMap<String, String>,
}

/// `cargo xtask`, in the workspace and [`isolated`]. Its toolchain must be set up already.
pub fn xtask() -> Command {
    let mut cargo = isolated(env!("CARGO"));
    cargo.current_dir(crate::workspace()).arg("xtask");
    cargo
}

impl Toolchain {
    /// Our commands and LLVM `version`. What is missing is set up, and a failure to is a panic.
    pub fn llvm(version: u32) -> &'static Self {
        Self::with(&format!("--llvm {version}"))
    }

    /// For tests that start many programs, and do not mind under which ROCm. They start five times as
    /// fast under 7.2, which caches its copy kernels. Older compilers stay with the ROCm of their day.
    pub fn quick(llvm: u32) -> &'static Self {
        let rocm = if llvm < 22 { "6.3" } else { "7.2" };
        Self::with(&format!("--llvm {llvm} --rocm {rocm}"))
    }

    /// The same for any options of `cargo xtask env`.
    pub fn with(options: &str) -> &'static Self {
        static KNOWN: Mutex<BTreeMap<String, &Toolchain>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry(options.to_owned())
            .or_insert_with(|| Box::leak(Box::new(Self::prepare(options))))
    }

    /// The same without our commands, for a test of a part that need not wait for them to be built.
    pub fn without_commands(options: &str) -> &'static Self {
        Self::with(&format!("{options} --no-commands"))
    }

    fn prepare(options: &str) -> Self {
        // Fetching a toolchain needs the developer's settings for apt, conda and pip.
        let settings = std::env::vars_os()
            .filter(|(name, _)| !name.to_str().is_some_and(describes_the_package));
        let output = xtask()
            .envs(settings)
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

    /// An [`isolated`] command that is looked up, and runs, in this environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program);
        command.envs(&self.variables).stdin(Stdio::null());
        command
    }
}
