//! The folder below the profiles that holds the settings of run-time compiles, and what they made.
//!
//! The user may have a folder of that name, and release 0.1 moved into such folders. So each file is
//! known for ours by its own name or contents, and no other is deleted or written over.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use gpu_pgo_contract::file_name;
use gpu_pgo_toolchain::{files, process};
use walkdir::{DirEntry, WalkDir};

use super::sources;

/// The second serves where the first is the user's.
const NAMES: [&str; 2] = ["jit", "gpu-pgo-jit"];

/// A file that ROCm's compiler is given.
pub struct SettingsFile {
    name: &'static str,
    /// How it starts in every release.
    pub start: &'static str,
}

pub const PRELUDE_FILE: SettingsFile = SettingsFile {
    name: "prelude.h",
    start: "// ROCm's compiler reads this ahead of each OpenCL or HIP source",
};

pub const OPTIONS_FILE: SettingsFile = SettingsFile {
    name: "options.cfg",
    start: "-Xclang -fprofile-instrument=clang -Xclang -fcoverage-mapping",
};

impl SettingsFile {
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(self.name)
    }

    fn is_in(&self, folder: &Path) -> bool {
        fs::read(self.path(folder)).is_ok_and(|text| text.starts_with(self.start.as_bytes()))
    }

    fn is_taken(&self, folder: &Path) -> bool {
        self.path(folder).symlink_metadata().is_ok() && !self.is_in(folder)
    }
}

/// The absolute path of the folder that a run may write to.
pub fn choose(profiles: &Path) -> Result<PathBuf> {
    let mut folders = NAMES.iter().map(|name| profiles.join(name));
    let folder = folders.find(|folder| is_free(folder)).with_context(|| {
        format!(
            "gpu-pgo did not make {} in {}, and needs one of those names; name another directory \
             with --profiles, or add --no-jit",
            NAMES.join(" or "),
            profiles.display()
        )
    })?;
    Ok(path::absolute(folder)?)
}

fn is_free(folder: &Path) -> bool {
    let Ok(listing) = folder.read_dir() else {
        // A run beside this one may have made it just now.
        return !(folder.symlink_metadata()).is_ok_and(|file| !file.is_dir());
    };
    let is_ours =
        |name: &OsStr| files::is_staging(name) || file_name::is_saved_image(name.as_ref());
    let holds_nothing_else = listing.flatten().all(|entry| is_ours(&entry.file_name()));
    holds_nothing_else || (PRELUDE_FILE.is_in(folder) && !OPTIONS_FILE.is_taken(folder))
}

/// Those of the directory itself, and of each job's below it.
fn saved_images(profiles: &Path) -> Result<Vec<PathBuf>> {
    // Reading the profiles tells of a directory that cannot be listed.
    let entries = WalkDir::new(path::absolute(profiles)?)
        .min_depth(1)
        .into_iter()
        .flatten();
    let folders = entries.filter(|entry| NAMES.iter().any(|name| entry.file_name() == *name));
    let mut images = Vec::new();
    for folder in folders.map(DirEntry::into_path) {
        let listing = match folder.read_dir() {
            Err(error)
                if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) =>
            {
                continue;
            }
            listing => listing.with_context(|| format!("cannot list {}", folder.display()))?,
        };
        let paths = listing.flatten().map(|entry| entry.path());
        images.extend(paths.filter(|path| file_name::is_saved_image(path)));
    }
    images.sort();
    Ok(images)
}

/// Calls `found` with the text of each source that the image was compiled from, and the place that
/// its mapping gives that.
fn for_each_source(image: &Path, mut found: impl FnMut(&Path, &[u8]) -> Result<()>) -> Result<()> {
    for source in sources::embedded_in(&fs::read(image)?)? {
        if let Some(name) = sources::name_below_temporary(&source.path) {
            found(&image.with_file_name(name), source.text)?;
        }
    }
    Ok(())
}

/// The code objects that were compiled at run time. Their sources are put where their mappings say.
pub fn code_objects(profiles: &Path) -> Result<Vec<PathBuf>> {
    let images = saved_images(profiles)?;
    for image in &images {
        let restore = |path: &Path, text: &[u8]| match path.exists() {
            true => Ok(()),
            false => files::replace(path, text),
        };
        if let Err(error) = for_each_source(image, restore) {
            process::warn(format_args!(
                "cannot restore the sources of {}: {error:#}",
                image.display()
            ));
        }
    }
    Ok(images)
}

/// Whether the file is one of [`code_objects`].
pub fn is_saved(file: &Path) -> bool {
    (file.parent()).is_some_and(|folder| NAMES.iter().any(|name| folder.ends_with(name)))
}

/// Deletes what earlier runs compiled, and the sources that were taken out of it.
pub fn delete_code_objects(profiles: &Path) -> Result<()> {
    for image in saved_images(profiles)? {
        // A damaged image must go too, though it cannot name its sources.
        let _ = for_each_source(&image, |path, text| {
            if fs::read(path).is_ok_and(|stored| stored == text) {
                files::delete(path)?;
                let folders = path.ancestors().skip(1);
                let mut own_folders = folders.take_while(|&folder| Some(folder) != image.parent());
                // This stops at the first that is not empty.
                let _ = own_folders.try_for_each(fs::remove_dir);
            }
            Ok(())
        });
        files::delete(&image)?;
    }
    Ok(())
}

/// Deletes the settings, and their folder if they were all that it held.
pub fn delete_settings(profiles: &Path) -> Result<()> {
    for folder in NAMES.map(|name| profiles.join(name)) {
        for file in [OPTIONS_FILE, PRELUDE_FILE] {
            if file.is_in(&folder) {
                files::delete(&file.path(&folder))?;
                let _ = fs::remove_dir(&folder);
            }
        }
    }
    Ok(())
}
