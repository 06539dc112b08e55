//! Where tests run: one directory for each, and one for the built-in tools.

use super::discover::Test;
use super::options::Options;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// The tools' directory also marks a `--work-dir` as one whose contents may be replaced.
const TOOLS: &str = "run_gpu_tests+tools";

#[derive(Clone)]
pub struct WorkDir {
    root: PathBuf,
    pub is_kept: bool,
}

impl WorkDir {
    pub fn create(options: &Options) -> Result<Self> {
        let root = match &options.work_dir {
            Some(dir) => {
                let is_empty =
                    fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_none());
                let is_ours = is_empty || dir.join(TOOLS).is_dir();
                ensure!(
                    is_ours,
                    "--work-dir {} holds other files; name a new directory",
                    dir.display()
                );
                dir.clone()
            }
            None => {
                let dir = tempfile::Builder::new().prefix("run_gpu_tests.").tempdir();
                dir.context("cannot create a temporary directory")?.keep()
            }
        };
        let work_dir = Self {
            root,
            is_kept: options.keep || options.work_dir.is_some(),
        };
        let tools = work_dir.tools();
        let _ = fs::remove_dir_all(&tools);
        fs::create_dir_all(&tools).with_context(|| format!("cannot create {}", tools.display()))?;
        Ok(work_dir)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn tools(&self) -> PathBuf {
        self.root.join(TOOLS)
    }

    pub fn of(&self, test: &Test) -> PathBuf {
        self.root.join(&test.name)
    }

    pub fn remove_unless_kept(&self) {
        if !self.is_kept {
            let _ = fs::remove_dir_all(&self.root);
        }
    }
}
