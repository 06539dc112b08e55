//! A directory of raw profiles, checked and grouped by the code that they count.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hasher};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use gpu_pgo_contract::file_name::DeviceProfile;
use gpu_pgo_contract::pool;
use gpu_pgo_profraw::{Error, Profile, Version, decode};
use gpu_pgo_toolchain::process;
use walkdir::WalkDir;

use super::skipped::{Skipped, list_skipped};
use crate::console::progress;
use crate::model::Side;
use crate::text::a_few;

#[derive(Default)]
pub struct Pool {
    pub(crate) files: Vec<RawFile>,
    pub(crate) groups: Vec<Group>,
    pub(crate) skipped: Vec<Skipped>,
}

pub struct RawFile {
    pub path: PathBuf,
    pub profile_count: usize,
}

/// The profiles of one program, library or GPU image.
pub struct Group {
    pub side: Side,
    pub version: Version,
    pub build_id: Option<Vec<u8>>,
    /// The hash of all its names.
    pub names: u64,
    /// What `gpu-pgo run` named its files by.
    pub program: Option<u64>,
    /// Where its files lie, if that was asked to be kept apart.
    pub folder: Option<PathBuf>,
    pub functions: Vec<FunctionCounts>,
    /// It was built with profile correlation, so `functions` is empty.
    pub lacks_records: bool,
    pub parts: Vec<Part>,
    /// When the last of them was written.
    pub modified: Option<SystemTime>,
}

/// What the path of a profile tells of the code that wrote it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Writer {
    side: Side,
    program: Option<u64>,
    folder: Option<PathBuf>,
}

impl Writer {
    fn of(path: &Path, apart: &HashSet<&Path>) -> Self {
        let (side, name) = (Side::of_profile(path), path.file_name().unwrap_or_default());
        let folder = std::path::absolute(path)
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()));
        Self {
            program: pool::program_in(
                DeviceProfile::parse(name).map_or(name, |parts| parts.host_name),
            ),
            folder: folder.filter(|folder| side.is_device() && apart.contains(folder.as_path())),
            side,
        }
    }
}

/// Equal for the names in a profile and those in its code, which may be padded with zeros.
pub fn names_hash(names: &[u8]) -> u64 {
    let end = names
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1);
    let mut hasher = DefaultHasher::new();
    hasher.write(&names[..end]);
    hasher.finish()
}

/// One function's counters, summed over the profiles of a group.
pub struct FunctionCounts {
    pub name_ref: u64,
    pub hash: u64,
    pub counters: Vec<u64>,
    /// The part of each count that whole waves made. Empty if the profiles do not have that.
    pub uniform_counters: Vec<u64>,
}

/// One profile in one of the pool's files.
pub struct Part {
    pub file: usize,
    pub bytes: Range<usize>,
}

/// Every `.profraw` file below `directory`, in order. Links to directories below it are not followed.
pub fn list_files(directory: &Path) -> Result<Vec<PathBuf>> {
    list_named(directory, |name| {
        name.as_encoded_bytes().ends_with(b".profraw")
    })
}

pub(super) fn list_named(directory: &Path, is_wanted: fn(&OsStr) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(directory).min_depth(1) {
        // A run that is starting makes temporary folders there, and deletes them again.
        if let Err(error) = &entry
            && error.depth() > 0
            && error.io_error().map(std::io::Error::kind) == Some(ErrorKind::NotFound)
        {
            continue;
        }
        let entry = entry.map_err(|error| {
            let place = error.path().unwrap_or(directory).display();
            let cause = error
                .io_error()
                .map(ToString::to_string)
                .unwrap_or_default();
            anyhow!("cannot list the profile directory {place}: {cause}")
        })?;
        if is_wanted(entry.file_name()) && !entry.file_type().is_dir() {
            files.push(entry.into_path());
        }
    }
    files.sort();
    Ok(files)
}

impl Pool {
    /// As `read`, where a pool without profiles is an error.
    pub fn read_some(directory: &Path) -> Result<Self> {
        Self::read_all(&[directory.to_owned()], &HashSet::new())
    }

    /// The same for several directories, which may overlap. The device profiles in each of the absolute
    /// folders `apart` get groups of their own.
    pub(crate) fn read_all(directories: &[PathBuf], apart: &HashSet<&Path>) -> Result<Self> {
        let fix = |directory: &Path| {
            format!(
                "collect some with `gpu-pgo run --profiles {} -- COMMAND`, or name their directory with --profiles",
                process::quote(directory)
            )
        };
        let (mut paths, mut empty) = (Vec::new(), Vec::new());
        for directory in directories {
            let name = directory.display();
            match directory.metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    bail!(
                        "there is no directory {name} with profiles; {}",
                        fix(directory)
                    )
                }
                Ok(file) if !file.is_dir() => {
                    bail!("{name} is a file; give --profiles the directory of the .profraw files")
                }
                _ => {}
            }
            let files = list_files(directory)?;
            empty.extend(files.is_empty().then_some(directory));
            paths.extend(files);
        }
        let names = a_few(directories.iter().map(|directory| directory.display()));
        if let (true, Some(directory)) = (paths.is_empty(), empty.first()) {
            bail!(
                "{names} holds no .profraw file; {}. If a run left none, `gpu-pgo doctor BINARY` tells why",
                fix(directory)
            );
        }
        let mut pool = Self::read_files(paths, apart);
        let empty = empty.into_iter();
        pool.skipped
            .extend(empty.map(|directory| Skipped::new(directory, "it holds no .profraw file")));
        if pool.groups.is_empty() {
            pool.list_skipped();
            bail!(
                "{names} holds no usable profile; run the program again with `gpu-pgo run --clean`"
            );
        }
        Ok(pool)
    }

    /// Reads every profile in and below `directory`. A bad file is set aside, and is no error.
    pub fn read(directory: &Path) -> Result<Self> {
        Ok(Self::read_files(list_files(directory)?, &HashSet::new()))
    }

    fn read_files(mut paths: Vec<PathBuf>, apart: &HashSet<&Path>) -> Self {
        let mut seen = HashSet::new();
        paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
        let mut pool = Self::default();
        let mut known_groups = HashMap::new();
        for path in progress(paths.len(), "reading").wrap_iter(paths.iter()) {
            if let Err(cause) = pool.add_file(path, Writer::of(path, apart), &mut known_groups) {
                pool.skipped.push(Skipped::new(path, cause));
            }
        }
        pool
    }

    fn add_file(
        &mut self,
        path: &Path,
        writer: Writer,
        known_groups: &mut HashMap<(Writer, u64), usize>,
    ) -> Result<(), String> {
        let cannot_read = |error| format!("cannot read it: {error}");
        let metadata = path.metadata().map_err(cannot_read)?;
        if !metadata.is_file() {
            return Err("it is not a regular file; delete it".to_owned());
        }
        let bytes = std::fs::read(path).map_err(cannot_read)?;
        if bytes.is_empty() {
            return Err(
                "it is empty, as its program was killed or is still running; run that again"
                    .to_owned(),
            );
        }
        let profiles: Vec<_> = decode(&bytes).collect::<Result<_, _>>().map_err(explain)?;
        let file = self.files.len();
        self.files.push(RawFile {
            path: path.to_owned(),
            profile_count: profiles.len(),
        });
        for (bytes, profile) in profiles {
            let index = *known_groups
                .entry((writer.clone(), profile.fingerprint()))
                .or_insert_with(|| {
                    self.groups.push(Group::new(writer.clone(), &profile));
                    self.groups.len() - 1
                });
            let group = &mut self.groups[index];
            group.add(&profile);
            group.parts.push(Part { file, bytes });
            group.modified = group.modified.max(metadata.modified().ok());
        }
        Ok(())
    }

    /// Warns of each file that could not be read, with the cause.
    pub fn list_skipped(&self) {
        list_skipped(&self.skipped);
    }

    /// Whether any of the host's profiles is of `-ftemporal-profile`.
    pub fn has_temporal_host_profile(&self) -> bool {
        let mut groups = self.groups.iter();
        groups.any(|group| !group.side.is_device() && group.version.is_temporal())
    }

    pub(crate) fn paths(&self, group: &Group) -> impl Iterator<Item = &Path> {
        group
            .parts
            .iter()
            .map(|part| self.files[part.file].path.as_path())
    }
}

fn explain(error: Error) -> String {
    let fix = match error {
        Error::CutShort(_) => {
            "a full disk, a killed program or a broken copy does that, so delete it and run again"
        }
        Error::UnknownVersion(_) => "build with a clang that `gpu-pgo doctor` accepts",
        Error::NotAProfile => "move it out of the directory",
        _ => "delete it and run again",
    };
    format!("{error}; {fix}")
}

/// Adds element by element, and lengthens `sums` to fit.
pub fn add_counts(sums: &mut Vec<u64>, counts: &[u64]) {
    sums.resize(sums.len().max(counts.len()), 0);
    sums.iter_mut()
        .zip(counts)
        .for_each(|(sum, count)| *sum = sum.saturating_add(*count));
}

impl Group {
    fn new(writer: Writer, profile: &Profile) -> Self {
        let functions = profile.functions().map(|function| FunctionCounts {
            name_ref: function.name_ref,
            hash: function.hash,
            counters: Vec::new(),
            uniform_counters: Vec::new(),
        });
        Self {
            side: writer.side,
            program: writer.program,
            folder: writer.folder,
            names: names_hash(profile.names()),
            version: profile.version(),
            build_id: profile.build_ids().first().cloned(),
            functions: functions.collect(),
            lacks_records: profile.lacks_records(),
            parts: Vec::new(),
            modified: None,
        }
    }

    fn add(&mut self, profile: &Profile) {
        for (sums, function) in self.functions.iter_mut().zip(profile.functions()) {
            add_counts(&mut sums.counters, &profile.counts(&function));
            // Uniform counters count only beside full counters; beside single-byte ones, nothing writes them.
            if let Some(uniform) = profile
                .uniform_counts(&function)
                .filter(|_| !self.version.has_byte_counters())
            {
                add_counts(&mut sums.uniform_counters, &uniform);
            }
        }
    }

    pub fn has_uniform_counters(&self) -> bool {
        self.functions
            .iter()
            .any(|function| !function.uniform_counters.is_empty())
    }
}

/// How many files hold the profiles of these groups.
pub fn file_count(groups: &[&Group]) -> usize {
    groups
        .iter()
        .flat_map(|group| &group.parts)
        .map(|part| part.file)
        .collect::<BTreeSet<_>>()
        .len()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_directory_may_be_a_link_but_no_link_below_it_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        std::fs::create_dir_all(path("real/job.profraw")).unwrap();
        for name in ["real/z.profraw", "real/job.profraw/a.profraw", "real/notes"] {
            std::fs::write(path(name), "").unwrap();
        }
        symlink("real", path("link")).unwrap();
        symlink("job.profraw", path("real/again")).unwrap();
        assert_eq!(
            list_files(&path("link")).unwrap(),
            ["link/job.profraw/a.profraw", "link/z.profraw"].map(path)
        );
        let error = list_files(&path("absent")).unwrap_err().to_string();
        assert!(
            error.ends_with("absent: No such file or directory (os error 2)"),
            "{error}"
        );
    }
}
