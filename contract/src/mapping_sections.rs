//! The two sections of LLVM's coverage mapping: each unit's list of files, and the functions' records.

use byteorder::{ByteOrder, LittleEndian};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

const RECORD_HEADER_SIZE: usize = 28;
const LIST_HEADER_SIZE: usize = 16;
/// Of the names of one unit's files, unpacked.
const LONGEST_LIST: usize = 1 << 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionRecord<'a> {
    /// The hash of its name.
    pub name_ref: u64,
    /// The hash of its control flow.
    pub hash: u64,
    /// The first 8 bytes of the MD5 of its unit's [`FileList::encoded`].
    pub files_ref: u64,
    /// A [`Mapping`](crate::coverage_mapping::Mapping).
    pub mapping: &'a [u8],
}

impl<'a> FunctionRecord<'a> {
    /// The records of a section, up to the first that is cut off.
    pub fn all(mut section: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let size = LittleEndian::read_u32(section.get(8..12)?) as usize;
            let (header, mapping) = take_padded(&mut section, RECORD_HEADER_SIZE, size)?;
            Some(Self {
                name_ref: LittleEndian::read_u64(header),
                hash: LittleEndian::read_u64(&header[12..]),
                files_ref: LittleEndian::read_u64(&header[20..]),
                mapping,
            })
        })
    }

    pub fn append_to(&self, section: &mut Vec<u8>) {
        section.extend(self.name_ref.to_le_bytes());
        section.extend((self.mapping.len() as u32).to_le_bytes());
        section.extend(
            [self.hash, self.files_ref]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        section.extend(self.mapping);
        section.resize(section.len().next_multiple_of(8), 0);
    }
}

/// The files of one unit.
pub struct FileList<'a> {
    pub encoded: &'a [u8],
}

impl<'a> FileList<'a> {
    /// The place of the unit's own source among [`Self::paths`].
    pub const MAIN_FILE: usize = 1;

    /// The lists of a section, up to the first that is cut off.
    pub fn all(mut section: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let size = LittleEndian::read_u32(section.get(4..8)?) as usize;
            let (_, encoded) = take_padded(&mut section, LIST_HEADER_SIZE, size)?;
            Some(Self { encoded })
        })
    }

    /// The directory of the compile, and then each file as `llvm-cov` names it. `None` if the list is damaged.
    pub fn paths(&self) -> Option<Vec<PathBuf>> {
        let mut rest = self.encoded;
        let (count, _size, packed_size) = (
            take_number(&mut rest)?,
            take_number(&mut rest)?,
            take_number(&mut rest)?,
        );
        let unpacked;
        if packed_size > 0 {
            unpacked =
                miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(rest, LONGEST_LIST).ok()?;
            rest = &unpacked;
        }
        let mut paths: Vec<PathBuf> = Vec::new();
        for _ in 0..count {
            let length = take_number(&mut rest)?;
            let path = Path::new(OsStr::from_bytes(rest.split_off(..length)?));
            paths.push(match paths.first() {
                Some(directory) if path.is_relative() => without_dots(&directory.join(path)),
                _ => path.to_owned(),
            });
        }
        Some(paths)
    }
}

/// The path without `.`, and without each `..` that follows a name.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}

/// Takes a header and a body off the front, with the padding up to a multiple of 8.
fn take_padded<'a>(
    rest: &mut &'a [u8],
    header_size: usize,
    size: usize,
) -> Option<(&'a [u8], &'a [u8])> {
    let parts = rest.get(..header_size + size)?.split_at(header_size);
    *rest = rest
        .get((header_size + size).next_multiple_of(8)..)
        .unwrap_or_default();
    Some(parts)
}

fn take_number(rest: &mut &[u8]) -> Option<usize> {
    crate::coverage_mapping::take_number(rest)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_read_back_up_to_the_first_that_is_cut_off() {
        let records = [&b"odd"[..], b"even"].map(|mapping| FunctionRecord {
            name_ref: 1,
            hash: 2,
            files_ref: 3,
            mapping,
        });
        let mut section = Vec::new();
        records
            .iter()
            .for_each(|record| record.append_to(&mut section));
        assert_eq!(Vec::from_iter(FunctionRecord::all(&section)), records);
        assert_eq!(
            FunctionRecord::all(&section[..section.len() - 1]).count(),
            1
        );
    }

    #[test]
    fn relative_names_start_at_the_directory_of_the_compile() {
        let encoded = b"\x03\x16\x00\x04/a/b\x08../c/./d\x07/e/../f";
        let header = [0, encoded.len() as u32, 0, 6].map(u32::to_le_bytes);
        let section = [header.as_flattened(), encoded].concat();
        let paths = FileList::all(&section).next().unwrap().paths();
        assert_eq!(
            paths.unwrap(),
            ["/a/b", "/a/c/d", "/e/../f"].map(PathBuf::from)
        );
        assert!((0..encoded.len()).all(|size| {
            FileList {
                encoded: &encoded[..size],
            }
            .paths()
            .is_none()
        }));
    }
}
