//! Profile files that are left out, and why.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use gpu_pgo_toolchain::process;

use crate::text::{counted, printable};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub path: PathBuf,
    cause: String,
}

impl Skipped {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}: {}",
            printable(&self.path.to_string_lossy()),
            self.cause
        )
    }
}

/// Warns of these files on stderr, of each once.
pub fn list_skipped(skipped: &[Skipped]) {
    let skipped: BTreeSet<_> = skipped.iter().collect();
    if !skipped.is_empty() {
        process::warn(format_args!("skipped {}:", counted(skipped.len(), "file")));
        let lines: String = skipped.iter().map(|file| format!("  {file}\n")).collect();
        let _ = std::io::stderr().write_all(lines.as_bytes());
    }
}
