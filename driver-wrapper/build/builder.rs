//! Runs Cargo and binutils for the build script.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

pub struct Builder {
    pub workspace: PathBuf,
    pub out: PathBuf,
    /// The outer Cargo holds the lock of its own folder, so the parts have another. All profiles
    /// and `cargo clippy` share it.
    target: PathBuf,
}

impl Builder {
    pub fn new() -> Self {
        let out = PathBuf::from(variable("OUT_DIR"));
        // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
        let target = out.ancestors().nth(4).unwrap_or(&out).join("payload");
        let package = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
        let workspace = package.parent().expect("a workspace").to_owned();
        Self {
            workspace,
            out,
            target,
        }
    }

    /// The profile that a part ships with. The feature `checked` asks instead for the one that has
    /// overflow checks and debug assertions.
    pub fn profile_or(&self, shipped: &'static str) -> &'static str {
        if cfg!(feature = "checked") {
            "dev"
        } else {
            shipped
        }
    }

    pub fn static_library(&self, package: &str, profile: &str) -> PathBuf {
        self.library(package, profile, "staticlib", &[])
            .with_extension("a")
    }

    pub fn shared_library(&self, package: &str, profile: &str) -> PathBuf {
        self.library(package, profile, "cdylib", &["-Clink-arg=-Wl,-s"])
            .with_extension("so")
    }

    /// Returns the library's path, less its extension.
    fn library(&self, package: &str, profile: &str, kind: &str, rustc_flags: &[&str]) -> PathBuf {
        let triple = variable("TARGET");
        let mut cargo = Command::new(variable("CARGO"));
        cargo.current_dir(&self.workspace);
        // Lints, coverage and sanitizers that are meant for the command must not reach the parts.
        for name in [
            "RUSTC_WORKSPACE_WRAPPER",
            "CARGO_ENCODED_RUSTFLAGS",
            "RUSTFLAGS",
        ] {
            cargo.env_remove(name);
        }
        // A build folder from the user's settings would be the outer Cargo's, which is locked.
        cargo.env("CARGO_BUILD_BUILD_DIR", &self.target);
        cargo.args(["rustc", "--locked", "--lib", "--package", package]);
        cargo.args(["--profile", profile, "--crate-type", kind]);
        cargo.arg("--target").arg(&triple);
        cargo.arg("--target-dir").arg(&self.target);
        run(cargo.arg("--").args(rustc_flags));
        let folder = if profile == "dev" { "debug" } else { profile };
        let name = format!("lib{}", package.replace('-', "_"));
        self.target.join(triple).join(folder).join(name)
    }

    /// A program that works in `OUT_DIR`.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.out);
        command
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.out.join(name), text).expect("OUT_DIR is writable");
    }
}

pub fn run(command: &mut Command) {
    // Cargo would take what a tool prints for this script's instructions.
    match command.stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => {}
        Ok(status) => panic!("{command:?} failed ({status})"),
        Err(error) => panic!("cannot start {command:?}: {error}. Are gcc and binutils installed?"),
    }
}

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"))
}
