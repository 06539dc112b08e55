//! A temporary folder in which shell commands run with a toolchain.

use crate::{Counts, Toolchain};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Long enough for any test on a loaded machine; a hang must not stall the suite.
const SECONDS_ALLOWED: &str = "900";

/// Debian's ROCr 7.2 says this when any HIP program ends. It is left out of an [`Outcome`].
const ROCR_AT_EXIT: &str = "Warning: Resource leak detected by SharedSignalPool";

pub struct Sandbox {
    pub toolchain: &'static Toolchain,
    directory: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    /// As the shell gives it: 128 plus the number of a fatal signal.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(toolchain: &'static Toolchain) -> Self {
        let directory = tempfile::Builder::new().prefix("gpu-pgo-test").tempdir();
        Self {
            toolchain,
            directory: directory.expect("a temporary folder"),
        }
    }

    pub fn llvm(version: u32) -> Self {
        Self::new(Toolchain::llvm(version))
    }

    /// With [`Toolchain::quick`].
    pub fn quick(llvm: u32) -> Self {
        Self::new(Toolchain::quick(llvm))
    }

    /// For one that a static holds, and so is never dropped: it lies in `parent`, which should be
    /// `CARGO_TARGET_TMPDIR`, and takes the place of the last run's.
    pub fn lasting(version: u32, name: &str, parent: &str) -> Self {
        Self::lasting_with(Toolchain::llvm(version), name, parent)
    }

    pub fn lasting_with(toolchain: &'static Toolchain, name: &str, parent: &str) -> Self {
        let _ = fs::remove_dir_all(Path::new(parent).join(name));
        let directory = tempfile::Builder::new()
            .prefix(name)
            .rand_bytes(0)
            .tempdir_in(parent);
        Self {
            toolchain,
            directory: directory.expect("a folder"),
        }
    }

    pub fn root(&self) -> &Path {
        self.directory.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("the folder is made");
        fs::write(path, contents).expect("the file is written");
    }

    /// Runs a bash script here, with `$FIXTURES` naming that folder, however it ends.
    pub fn attempt(&self, script: &str) -> Outcome {
        let output = (self.toolchain.command("timeout"))
            .args([
                "-k",
                "5",
                SECONDS_ALLOWED,
                "bash",
                "-e",
                "-o",
                "pipefail",
                "-c",
            ])
            .arg(format!("{script}\nexit $?"))
            .env("FIXTURES", crate::fixture(""))
            .current_dir(self.root())
            .output()
            .expect("bash starts");
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: (String::from_utf8_lossy(&output.stderr).split_inclusive('\n'))
                .filter(|line| !line.starts_with(ROCR_AT_EXIT))
                .collect(),
        }
    }

    /// The same for a script that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> Outcome {
        let outcome = self.attempt(script);
        let Outcome {
            status,
            stdout,
            stderr,
        } = &outcome;
        assert!(
            *status == 0,
            "{script}\nended with {status}\n{stdout}{stderr}"
        );
        outcome
    }

    /// What stock `llvm-profdata` makes of the files that the shell words `files` name.
    #[track_caller]
    pub fn counts(&self, files: &str) -> Counts {
        Counts::parse(
            &self
                .run(&format!("llvm-profdata merge --text {files} -o -"))
                .stdout,
        )
    }
}
