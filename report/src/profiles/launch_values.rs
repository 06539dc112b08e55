//! Adds up the launch values in a directory of raw profiles, for each merged profile.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::file_name::{DeviceProfile, profile_of_values, values_of};
use gpu_pgo_contract::launch_values::LaunchValues;
use gpu_pgo_contract::launch_values::file::{self, File};
use gpu_pgo_toolchain::files;
use gpu_pgo_toolchain::indexed_profile::read_launch_values;

use super::merging::MergedProfile;
use super::pool::list_named;
use super::skipped::{Skipped, list_skipped};
use crate::files::write_output;
use crate::model::Side;

pub struct MergedValues {
    pub path: PathBuf,
    pub kernels: usize,
}

/// The files below `directory` that the runtime has written, each with the path of its raw profile.
pub fn list(directory: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let paths = list_named(directory, |name| {
        profile_of_values(name).is_some_and(|profile| DeviceProfile::parse(&profile).is_some())
    })?;
    let with_profile = |path: PathBuf| {
        let profile = path.with_file_name(profile_of_values(path.file_name()?)?);
        Some((path, profile))
    };
    Ok(paths.into_iter().filter_map(with_profile).collect())
}

/// Writes a file beside each GPU's profile that has launch values, and lists those that it leaves out.
pub fn merge(
    directory: &Path,
    profiles: &BTreeMap<Side, MergedProfile>,
) -> Result<BTreeMap<Side, MergedValues>> {
    let (mut sums, mut skipped) = (BTreeMap::<Side, LaunchValues>::new(), Vec::new());
    for (path, profile) in list(directory)? {
        let side = Side::of_profile(&profile);
        match read_launch_values(&path) {
            Ok(file) => {
                for side in side.generic_target().into_iter().chain([side]) {
                    sums.entry(side).or_default().add_all(file.values.clone());
                }
            }
            Err(cause) => skipped.push(Skipped::new(&path, format!("{cause}; delete it"))),
        }
    }
    list_skipped(&skipped);
    let mut merged = BTreeMap::new();
    for (side, profile) in profiles {
        let path = values_of(&profile.path);
        let Some(values) = sums.remove(side) else {
            // It went with the profile that has just been replaced.
            if read_launch_values(&path).is_ok() {
                files::delete(&path)?;
            }
            continue;
        };
        let indexed = fs::read(&profile.path);
        let indexed = indexed.with_context(|| format!("cannot read {}", profile.path.display()))?;
        let kernels = values.0.len();
        let file = File {
            profile: Some(file::digest(&indexed)),
            values,
        };
        write_output(&path, &file.encode())?;
        merged.insert(side.clone(), MergedValues { path, kernels });
    }
    Ok(merged)
}
