//! Which of the paths in the mappings are one source file, and what it is called in the report.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gpu_pgo_contract::mapping_sections::without_dots;
use gpu_pgo_toolchain::{FileIdentity, process};

use super::filter::{Filter, Verdict};
use super::markers::Markers;
use super::syntax::Syntax;
use crate::model::source::{Sources, with_original_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(usize);

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    /// The device and the inode, which all links to a file share.
    OnDisk(FileIdentity),
    /// The name and the text of a source that was compiled at run time. Each job has its own copy.
    Saved(PathBuf, Vec<u8>),
    Absent(String),
}

#[derive(Default)]
struct File {
    /// Each path by which a mapping reaches it, and that path without links.
    real_paths: BTreeMap<String, String>,
    /// When it was last written, unless it is a copy, whose date says nothing.
    modified: Option<SystemTime>,
    is_newer_than_a_binary: bool,
    judged: OnceCell<(String, Verdict)>,
    text: OnceCell<Option<Text>>,
}

/// What the source says that the mapping does not.
pub struct Text {
    pub syntax: Syntax,
    pub markers: Markers,
}

/// Every binary's paths are to be added before anything is asked of a file.
pub struct SourceFiles<'a> {
    filter: &'a Filter,
    pub sources: Sources,
    files: Vec<File>,
    by_path: HashMap<String, FileId>,
    by_identity: HashMap<Identity, FileId>,
}

impl<'a> SourceFiles<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        Self {
            filter,
            sources: Sources::default(),
            files: Vec::new(),
            by_path: HashMap::new(),
            by_identity: HashMap::new(),
        }
    }

    /// The file that a mapping means by `mapped`. `saved_in` is the folder of code that was compiled at run time.
    pub fn add(&mut self, mapped: &str, saved_in: Option<&Path>) -> FileId {
        let saved = saved_in.and_then(|folder| saved_source(mapped.as_ref(), folder));
        let path = match &saved {
            Some((path, _)) => path.to_string_lossy().into_owned(),
            None => self.filter.remapped(mapped),
        };
        if let Some(&id) = self.by_path.get(&path) {
            return id;
        }
        let on_disk = with_original_bytes(path.as_ref());
        let (real_path, metadata) = (
            real_path(&on_disk),
            on_disk.metadata().ok().filter(fs::Metadata::is_file),
        );
        let identity = match (saved, FileIdentity::of(&on_disk)) {
            (Some((_, identity)), _) => identity,
            (None, Some(file)) => Identity::OnDisk(file),
            (None, None) => Identity::Absent(real_path.clone()),
        };
        let is_original = path == mapped && saved_in.is_none();
        let id = *self.by_identity.entry(identity).or_insert_with(|| {
            self.files.push(File::default());
            FileId(self.files.len() - 1)
        });
        let file = &mut self.files[id.0];
        file.modified = file.modified.or(metadata
            .and_then(|file| file.modified().ok())
            .filter(|_| is_original));
        file.real_paths.insert(path.clone(), real_path);
        self.by_path.insert(path, id);
        id
    }

    pub fn note_build(&mut self, id: FileId, built: SystemTime) {
        let file = &mut self.files[id.0];
        file.is_newer_than_a_binary |= file.modified.is_some_and(|modified| modified > built);
    }

    fn judged(&self, id: FileId) -> &(String, Verdict) {
        let file = &self.files[id.0];
        file.judged.get_or_init(|| {
            let name = file.real_paths.values().min().cloned().unwrap_or_default();
            (name, self.filter.judge(&file.real_paths))
        })
    }

    pub fn path(&self, id: FileId) -> &str {
        &self.judged(id).0
    }

    pub fn verdict(&self, id: FileId) -> Verdict {
        self.judged(id).1
    }

    pub fn is_kept(&self, id: FileId) -> bool {
        self.verdict(id) == Verdict::Keep
    }

    /// `None` for a file that is left out or not at hand. The first call warns of faulty markers.
    pub fn text(&self, id: FileId) -> Option<&Text> {
        let read = || {
            let path = self.is_kept(id).then(|| self.path(id))?;
            let source = self.sources.read(path).ok()?;
            let (markers, faults) = Markers::read(&source);
            for (line, fault) in faults {
                process::warn(format_args!("{path}:{line}: {fault}"));
            }
            Some(Text {
                syntax: Syntax::new(&source),
                markers,
            })
        };
        self.files[id.0].text.get_or_init(read).as_ref()
    }

    pub fn newer_than_their_binaries(&self) -> BTreeSet<String> {
        let ids = (0..self.files.len()).map(FileId);
        ids.filter(|id| self.files[id.0].is_newer_than_a_binary)
            .map(|id| self.path(id).to_owned())
            .collect()
    }
}

/// Without links and dots. A relative path stays so, as long as it stays below this directory.
fn real_path(path: &Path) -> String {
    let real = match path.canonicalize().ok().filter(|real| real.is_file()) {
        None => without_dots(path),
        Some(real) if path.is_absolute() => real,
        Some(real) => {
            let here = std::env::current_dir().unwrap_or_default();
            real.strip_prefix(here).unwrap_or(&real).to_owned()
        }
    };
    real.to_string_lossy().into_owned()
}

/// A mapping names such a source as `FOLDER/ID/NAME`, in the place where the folder was then.
fn saved_source(mapped: &Path, folder: &Path) -> Option<(PathBuf, Identity)> {
    let mut former_folders = mapped
        .ancestors()
        .filter(|former| former.file_name() == folder.file_name());
    former_folders.find_map(|former| {
        let below = mapped.strip_prefix(former).ok()?;
        let path = Some(folder.join(below)).filter(|path| path.is_file())?;
        let identity = Identity::Saved(below.iter().skip(1).collect(), fs::read(&path).ok()?);
        Some((path, identity))
    })
}
