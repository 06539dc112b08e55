//! A unit: the host's code of a binary, or one GPU image. It is what writes one kind of profile.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use gpu_pgo_contract::coverage_mapping::{Kind, Mapping, Term};
use gpu_pgo_contract::mapping_sections::{FileList, FunctionRecord};
use md5::{Digest, Md5};

use super::files::{FileId, SourceFiles};
use super::nested::Outline;
use crate::binaries::sections::MappingSections;
use crate::model::Span;

/// What is kept of a function's mapping until its layer is measured.
#[derive(Clone, Copy)]
pub struct Mapped {
    pub hash: u64,
    pub file: FileId,
    /// The source that was compiled.
    pub main_file: FileId,
    /// A hash of its files and regions. `None` for a placeholder: a unit that sees a function and does
    /// not emit it records one region that never runs.
    pub regions: Option<u64>,
}

impl Mapped {
    /// Whether two mappings of one name stand for the same source.
    pub fn is_same_function(&self, other: &Self) -> bool {
        let agree = |(own, others)| own == others && self.hash == other.hash;
        self.file == other.file && self.regions.zip(other.regions).is_none_or(agree)
    }
}

/// Static functions of one name, in sources of one name that are linked together. Each has its own
/// counters, but the linker keeps only the first one's mapping.
#[derive(Clone)]
pub struct Twins {
    /// Whether the first counters are known to be those of the function that is mapped.
    pub is_first_mapped: bool,
    pub main_files: Vec<FileId>,
}

#[derive(Default)]
pub struct Unit {
    /// By the hash of their names, as is `twins`.
    pub functions: HashMap<u64, Mapped>,
    pub twins: HashMap<u64, Twins>,
}

/// Where a unit is from, and what takes note of its files and functions.
pub struct Reader<'a, 'b> {
    pub files: &'a mut SourceFiles<'b>,
    pub outline: &'a mut Outline,
    pub saved_in: Option<&'a Path>,
    pub built: Option<SystemTime>,
}

/// The files of one compile, after its directory.
struct Compile {
    files: Vec<FileId>,
    /// The last part of its source's path, which is all that the names of static functions have of it.
    name: OsString,
}

impl Reader<'_, '_> {
    /// `records` says how many sets of counters the unit has for a name.
    pub fn read(
        &mut self,
        sections: &MappingSections,
        records: &HashMap<u64, usize>,
    ) -> Result<Unit> {
        const DAMAGED: &str = "its coverage mapping is damaged, or from a clang that is too new";
        let (mut compiles, mut by_reference) = (Vec::new(), HashMap::new());
        for list in FileList::all(&sections.files) {
            let reference = u128::from_le_bytes(Md5::digest(list.encoded).into()) as u64;
            by_reference.entry(reference).or_insert(compiles.len());
            compiles.push(self.compile(&list).context(DAMAGED)?);
        }
        let mut namesakes: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, compile) in compiles.iter().enumerate() {
            namesakes.entry(&compile.name).or_default().push(index);
        }
        let mut unit = Unit::default();
        for record in FunctionRecord::all(&sections.functions) {
            let index = *by_reference.get(&record.files_ref).context(DAMAGED)?;
            let mapping = Mapping::decode(record.mapping).context(DAMAGED)?;
            let Some(mapped) = self.function(&record, &mapping, &compiles[index]) else {
                continue;
            };
            // As `llvm-cov` does, keep the first mapping that is no placeholder.
            let kept = unit.functions.entry(record.name_ref).or_insert(mapped);
            if kept.regions.is_none() && mapped.regions.is_some() {
                *kept = mapped;
            }
            let (copies, namesakes) = (
                records.get(&record.name_ref).copied().unwrap_or(0),
                &namesakes[&compiles[index].name],
            );
            let others = || namesakes.iter().map(|&index| &compiles[index].files);
            // The copies of a header's function do add up.
            if mapped.regions.is_some()
                && copies.min(namesakes.len()) > 1
                && others()
                    .filter(|files| files.contains(&mapped.file))
                    .count()
                    < copies
            {
                let twins = Twins {
                    is_first_mapped: namesakes[0] == index,
                    main_files: others().map(|files| files[0]).collect(),
                };
                unit.twins.insert(record.name_ref, twins);
            }
        }
        Ok(unit)
    }

    fn compile(&mut self, list: &FileList) -> Option<Compile> {
        let paths = list.paths()?;
        let name = paths
            .get(FileList::MAIN_FILE)?
            .file_name()
            .unwrap_or_default()
            .to_owned();
        let add = |path: &std::path::PathBuf| {
            let file = self.files.add(&path.to_string_lossy(), self.saved_in);
            self.built
                .inspect(|&built| self.files.note_build(file, built));
            file
        };
        Some(Compile {
            files: paths[FileList::MAIN_FILE..].iter().map(add).collect(),
            name,
        })
    }

    /// `None` if it maps nothing.
    fn function(
        &mut self,
        record: &FunctionRecord,
        mapping: &Mapping,
        compile: &Compile,
    ) -> Option<Mapped> {
        let file_at = |index: &u64| {
            compile
                .files
                .get((*index as usize).checked_sub(FileList::MAIN_FILE)?)
                .copied()
        };
        let files: Vec<_> = mapping.files.iter().map(file_at).collect::<Option<_>>()?;
        let mut is_expanded = vec![false; files.len()];
        for region in &mapping.regions {
            if let Kind::Expansion(file) = region.kind {
                *is_expanded.get_mut(file as usize)? = true;
            }
        }
        let own = mapping
            .regions
            .iter()
            .find(|region| !is_expanded[region.file as usize])?
            .file;
        let code = (mapping.regions.iter()).filter(|region| {
            region.file == own && matches!(region.kind, Kind::Code(_) | Kind::Expansion(_))
        });
        let extent = Span::around(code.map(|region| Span {
            start: region.start,
            end: region.end,
        }))?;
        let file = files[own as usize];
        self.outline.add(file, extent);

        let is_placeholder = record.hash == 0
            && matches!(&mapping.regions[..], [only] if only.kind == Kind::Code(Term::Zero));
        let mut hasher = DefaultHasher::new();
        (&files, &mapping.expressions, &mapping.regions).hash(&mut hasher);
        Some(Mapped {
            hash: record.hash,
            file,
            main_file: compile.files[0],
            regions: (!is_placeholder).then(|| hasher.finish()),
        })
    }
}

impl Unit {
    /// Equal for units in which a profile would count the same source.
    pub fn source_hash(&self) -> u64 {
        let functions = self.functions.iter();
        functions
            .filter_map(|(name, mapped)| Some(name ^ mapped.regions?))
            .fold(0, u64::wrapping_add)
    }
}
