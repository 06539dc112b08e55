//! Carries a CUDA unit's coverage mappings from its device jobs, which run first, to its host job.
//!
//! The wrapper names a folder. Each unit has one inside it, with a file for each architecture.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::variables::MAPPING_FOLDER;
use gpu_pgo_toolchain::cache;
use gpu_pgo_toolchain::job::Job;

pub(crate) fn is_given() -> bool {
    std::env::var_os(MAPPING_FOLDER).is_some()
}

fn folder(job: &Job) -> Option<PathBuf> {
    let unit = cache::digest((job.value_of("-main-file-name"), job.joined_to("-cuid=")));
    Some(Path::new(&std::env::var_os(MAPPING_FOLDER)?).join(format!("{unit:016x}")))
}

pub(crate) fn has_mappings(job: &Job) -> bool {
    folder(job).is_some_and(|folder| folder.exists())
}

pub(crate) fn send(job: &Job, architecture: &str, mapping: &[u8]) -> Result<()> {
    let folder = folder(job).context("there is no folder for the coverage mapping")?;
    fs::create_dir_all(&folder)
        .and_then(|()| fs::write(folder.join(architecture), mapping))
        .with_context(|| format!("cannot write the coverage mapping in {}", folder.display()))
}

/// The newest architecture comes first, since `llvm-cov` keeps a function's first mapping.
pub(crate) fn receive(job: &Job) -> Result<Vec<Vec<u8>>> {
    let Some(folder) = folder(job).filter(|folder| folder.exists()) else {
        return Ok(Vec::new());
    };
    let read = || -> std::io::Result<_> {
        let names =
            fs::read_dir(&folder)?.map(|file| Ok(file?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<std::io::Result<Vec<String>>>()?;
        names.sort_by_key(|name| {
            let number = name.trim_matches(|letter: char| !letter.is_ascii_digit());
            Reverse((number.parse::<u32>().ok(), name.clone()))
        });
        let mappings = names.iter().map(|name| fs::read(folder.join(name)));
        let mappings = mappings.collect::<std::io::Result<_>>()?;
        // The command's next source may have the same name.
        fs::remove_dir_all(&folder)?;
        Ok(mappings)
    };
    read().with_context(|| format!("cannot read the coverage mapping in {}", folder.display()))
}
