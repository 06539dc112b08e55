//! A device side's coverage mapping, as an object file that `llvm-cov -object` reads.
//!
//! An entry is `GPUPGOCM`, the object's size as a u64, the architecture in 16 bytes, and the
//! object, whose size is a multiple of 8.

use super::pad;

const MAGIC: &[u8; 8] = b"GPUPGOCM";
const ENTRY_HEADER_SIZE: usize = 32;
/// Of an ELF64 file header, and of a section header.
const HEADER_SIZE: usize = 64;
const SECTIONS: [&str; 4] = [
    "__llvm_covmap",
    "__llvm_covfun",
    "__llvm_prf_names",
    ".shstrtab",
];
/// Where a section header has its contents' offset, followed by their size.
const PLACE_FIELD: usize = 24;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mapping {
    pub(super) files: Vec<u8>,
    pub(super) functions: Vec<u8>,
    pub(super) names: Vec<u8>,
}

impl Mapping {
    pub(super) fn to_entry(&self, architecture: &str) -> Vec<u8> {
        let object = self.to_object();
        let mut entry = [*MAGIC, (object.len() as u64).to_le_bytes()].concat();
        entry.extend(architecture.bytes());
        entry.resize(ENTRY_HEADER_SIZE, 0);
        entry.extend(object);
        entry
    }

    /// Reads what `to_entry` wrote, and no other ELF file.
    pub(super) fn from_entry(entry: &[u8]) -> Option<Self> {
        let object = entry.get(ENTRY_HEADER_SIZE..)?;
        let word = |at: usize| Some(u64::from_le_bytes(*object.get(at..)?.first_chunk()?) as usize);
        let section = |index: usize| {
            let place = (2 + index) * HEADER_SIZE + PLACE_FIELD;
            Some(
                object
                    .get(word(place)?..)?
                    .get(..word(place + 8)?)?
                    .to_vec(),
            )
        };
        Some(Self {
            files: section(0)?,
            functions: section(1)?,
            names: section(2)?,
        })
    }

    /// The file header, the null section's header, the other headers, then the contents.
    fn to_object(&self) -> Vec<u8> {
        const RELOCATABLE: u16 = 1;
        const X86_64: u16 = 62;
        const PROGRAM_DATA: u64 = 1;
        const STRING_TABLE: u64 = 3;
        let count = 1 + SECTIONS.len();
        let mut object = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
        object.extend([RELOCATABLE, X86_64, 1, 0].map(u16::to_le_bytes).concat());
        object.extend([0, 0, HEADER_SIZE as u64].map(u64::to_le_bytes).concat());
        let sizes = [0, 0, HEADER_SIZE, 0, 0, HEADER_SIZE, count, count - 1];
        object.extend(sizes.map(|size| (size as u16).to_le_bytes()).concat());
        object.resize(2 * HEADER_SIZE, 0);

        let strings = format!("\0{}\0", SECTIONS.join("\0")).into_bytes();
        let mut body = Vec::new();
        let mut name_offset = 1;
        for (name, contents) in
            SECTIONS
                .into_iter()
                .zip([&self.files, &self.functions, &self.names, &strings])
        {
            let kind = if name.starts_with('.') {
                STRING_TABLE
            } else {
                PROGRAM_DATA
            };
            let offset = ((1 + count) * HEADER_SIZE + body.len()) as u64;
            let header = [
                name_offset | kind << 32,
                0,
                0,
                offset,
                contents.len() as u64,
                0,
                8,
                0,
            ];
            object.extend(header.map(u64::to_le_bytes).concat());
            name_offset += name.len() as u64 + 1;
            body.extend(contents);
            pad(&mut body);
        }
        object.extend(body);
        object
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_reads_back_unless_it_is_cut_off() {
        let mapping = Mapping {
            files: vec![1; 24],
            functions: vec![2; 40],
            names: vec![3; 8],
        };
        let entry = mapping.to_entry("sm_90");
        assert_eq!(&entry[16..22], b"sm_90\0");
        assert_eq!(Mapping::from_entry(&entry[..entry.len() - 80]), None);
        assert_eq!(Mapping::from_entry(&entry), Some(mapping));
    }
}
