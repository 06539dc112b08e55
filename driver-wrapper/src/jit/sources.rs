//! The source texts that `-gembed-source` leaves in a code object's line tables.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};

/// How ROCm's compiler library starts the names of its temporary directories.
pub const TEMPORARY_PREFIX: &str = "comgr-";

pub struct Source<'a> {
    pub path: PathBuf,
    pub text: &'a [u8],
}

pub fn embedded_in(code_object: &[u8]) -> Result<Vec<Source<'_>>> {
    let elf = ElfFile64::<object::LittleEndian>::parse(code_object)?;
    let dwarf = Dwarf::load(|id: SectionId| -> Result<_> {
        let bytes = elf.section_by_name(id.name()).map(|section| section.data());
        Ok(EndianSlice::new(
            bytes.transpose()?.unwrap_or_default(),
            LittleEndian,
        ))
    })?;
    let mut sources = Vec::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(table) = unit.line_program.as_ref().map(|program| program.header()) else {
            continue;
        };
        let string = |value| dwarf.attr_string(&unit, value).map(|string| string.slice());
        for file in table.file_names() {
            let text = file.source().map(string).transpose()?.unwrap_or_default();
            if text.is_empty() {
                continue;
            }
            let mut path = PathBuf::new();
            for part in [
                table.directory(0),
                file.directory(table),
                Some(file.path_name()),
            ] {
                path.push(OsStr::from_bytes(
                    part.map(string).transpose()?.unwrap_or_default(),
                ));
            }
            sources.push(Source { path, text });
        }
    }
    Ok(sources)
}

/// `ID/input/NAME` for `…/comgr-ID/input/NAME`, and likewise for a header. Other files are on disk.
pub fn name_below_temporary(path: &Path) -> Option<PathBuf> {
    let parts: Vec<_> = path.components().collect();
    let (index, id) = parts
        .windows(2)
        .enumerate()
        .rev()
        .find_map(|(index, pair)| {
            let id = pair[0]
                .as_os_str()
                .as_bytes()
                .strip_prefix(TEMPORARY_PREFIX.as_bytes())?;
            matches!(pair[1].as_os_str().as_bytes(), b"input" | b"include").then_some((index, id))
        })?;
    let mut name = PathBuf::from(OsStr::from_bytes(id));
    name.extend(&parts[index + 1..]);
    let stays_below = name
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    stays_below.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_temporary_files_get_a_name_and_it_stays_in_the_folder() {
        for (path, name) in [
            ("/tmp/comgr-1f/input/a.hip", Some("1f/input/a.hip")),
            (
                "/comgr-old/input/comgr-1f/include/x/a.h",
                Some("1f/include/x/a.h"),
            ),
            ("/home/comgr-fan/a.h", None),
            ("/tmp/comgr-1f/include/../../../a.h", None),
            ("/tmp/comgr-../input/a.h", None),
        ] {
            assert_eq!(name_below_temporary(path.as_ref()), name.map(PathBuf::from));
        }
    }
}
