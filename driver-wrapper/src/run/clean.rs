//! `--clean`: leaves a directory in which no earlier count reaches a report, and loses nothing that
//! `gpu-pgo run` did not make.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use gpu_pgo_report::model::Side;
use gpu_pgo_report::profiles;
use gpu_pgo_report::text::{a_few, counted, printable};
use gpu_pgo_toolchain::{files, process};
use regex_lite::Regex;

use super::log;
use crate::jit;

pub fn clean(directory: &Path) -> Result<()> {
    let mut kept = Vec::new();
    let raw = profiles::list_files(directory)?.into_iter();
    let raw = raw.map(|path| (path.clone(), path));
    for (path, profile) in raw.chain(profiles::launch_values::list(directory)?) {
        if is_named_by_run(&profile) && !path.is_symlink() {
            files::delete(&path)?;
        } else {
            kept.extend(set_aside(&path)?);
        }
    }
    if !kept.is_empty() {
        process::say(format_args!(
            "--clean set aside {} that `gpu-pgo run` did not name, as {}",
            counted(kept.len(), "file"),
            printable(&a_few(kept.iter().map(|path| path.display())))
        ));
    }
    log::delete_leftovers(directory)?;
    jit::delete_code_objects(directory)
}

/// Whether one of our patterns gives this name to a host profile, or to the one that this device
/// profile follows. Those of release 0.1 had no program in them.
fn is_named_by_run(profile: &Path) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        // `%m` gives a hash of 64 bits, or 0 without host counters, and a place in the pool.
        let name = r"^(?<device>.+?\.)??([0-9a-f]{16}-)?(0|\d{10,20})_\d(-\d+-.*)?\.profraw$";
        Regex::new(name).expect("a valid expression")
    });
    let name = profile.file_name().unwrap_or_default().to_string_lossy();
    NAME.captures(&name).is_some_and(|parts| {
        parts.name("device").is_some() == Side::of_profile(profile).is_device()
    })
}

/// Gives the file a free name that no command reads. `None` says that another run was quicker.
fn set_aside(profile: &Path) -> Result<Option<PathBuf>> {
    let mut kept = profile.with_added_extension("kept");
    let mut number = 1;
    while kept.symlink_metadata().is_ok() {
        number += 1;
        kept.set_extension(format!("kept-{number}"));
    }
    match fs::rename(profile, &kept) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        renamed => (renamed.map(|()| Some(kept)))
            .with_context(|| format!("cannot set {} aside", profile.display())),
    }
}

#[cfg(test)]
mod tests {
    use gpu_pgo_contract::pool;

    use super::*;

    #[test]
    fn the_names_of_each_release_are_known_and_no_others() {
        let patterns = [pool::pattern(4), pool::pattern(0), "%4m.profraw".into()];
        for pattern in patterns {
            for signature in ["13664484568426457256_3", "0_0"] {
                let host = (pattern.replace("%4m", signature).replace("%m", signature))
                    .replace("%p", "41")
                    .replace("%h", "node.example");
                for device in ["", "gfx90a.b36ed78e1d80a421-2.", "gfx90a:xnack-.hsa0."] {
                    let name = format!("{device}{host}");
                    assert!(is_named_by_run(name.as_ref()), "{name}");
                }
            }
        }
        for name in [
            "default.profraw",
            "2026_1.profraw",
            "default_13664484568426457256_0.profraw",
            "mine.13664484568426457256_0.profraw",
            "gfx90a.b36ed78e1d80a421.default.profraw",
        ] {
            assert!(!is_named_by_run(name.as_ref()), "{name}");
        }
    }
}
