//! The launch values beside a profile. What is wrong with them costs a warning, and their use.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gpu_pgo_contract::file_name;
use gpu_pgo_contract::launch_values::{LaunchValues, file};
use gpu_pgo_device_ir::specialise::{Reason, Verdict};
use gpu_pgo_toolchain::{indexed_profile, process};

use super::explanation::readable;

#[derive(Default)]
pub(super) struct Values {
    path: PathBuf,
    pub(super) recorded: LaunchValues,
}

impl Values {
    pub(super) fn beside(profile: &Path) -> Self {
        let path = file_name::values_of(profile);
        let recorded = read(&path, profile).unwrap_or_else(|cause| {
            process::warn(format_args!(
                "no kernel is specialised with {}: {cause:#}; run `gpu-pgo merge` again",
                path.display()
            ));
            LaunchValues::default()
        });
        Self { path, recorded }
    }

    pub(super) fn warn_if_stale(&self, verdicts: &[Verdict]) {
        let is_stale = |verdict: &&Verdict| matches!(verdict.outcome, Err(Reason::OtherArguments));
        let mut stale = verdicts.iter().filter(is_stale);
        if let Some(first) = stale.next() {
            let others = match stale.count() {
                0 => String::new(),
                count => format!(" and of {count} more"),
            };
            process::warn(format_args!(
                "the launch values in {} are stale: the arguments of {}{others} have changed",
                self.path.display(),
                readable(&first.kernel)
            ));
        }
    }
}

fn read(path: &Path, profile: &Path) -> Result<LaunchValues> {
    if !path.exists() {
        return Ok(LaunchValues::default());
    }
    let found = indexed_profile::read_launch_values(path)?;
    ensure!(
        found.profile == Some(file::digest(&fs::read(profile)?)),
        "it is stale, as it was not merged with {}",
        profile.display()
    );
    Ok(found.values)
}
