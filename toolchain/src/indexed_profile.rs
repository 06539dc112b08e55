//! What we read ourselves of a profile that `llvm-profdata` has indexed, and beside it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Error, Result, ensure};
use gpu_pgo_contract::launch_values::file;
use gpu_pgo_profraw::Instrumentation;

/// What made its counts. What is wrong with any other file is clang's to say.
pub fn instrumentation(profile: &Path) -> Instrumentation {
    // It starts with its magic and its version word.
    let mut words = [[0; 8]; 2];
    let _ = File::open(profile).and_then(|mut file| file.read_exact(words.as_flattened_mut()));
    Instrumentation::of_word(u64::from_le_bytes(words[1]))
}

/// The error is a cause, which does not name the file.
pub fn read_launch_values(path: &Path) -> Result<file::File> {
    let found = path.metadata()?;
    ensure!(found.is_file(), "it is not a regular file");
    ensure!(
        found.len() <= file::MOST_BYTES,
        "it is over the limit of {} MiB",
        file::MOST_BYTES >> 20
    );
    file::File::decode(&fs::read(path)?).map_err(Error::msg)
}
