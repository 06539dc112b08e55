//! A device side's coverage mapping, as an object file that `llvm-cov -object` reads.

use gpu_pgo_contract::identity::kernel_list;
use gpu_pgo_contract::llvm::section;
use object::read::elf::ElfFile64;
use object::{Architecture, BinaryFormat, Endianness, Object, ObjectSection, SectionKind, write};

/// In the order of the fields of a [`Mapping`].
const SECTIONS: [&str; 3] = [
    section::MAPPING_FILES,
    section::MAPPING_FUNCTIONS,
    section::NAMES,
];

/// The contents of the three sections that `llvm-cov` needs.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mapping {
    pub(super) files: Vec<u8>,
    pub(super) functions: Vec<u8>,
    pub(super) names: Vec<u8>,
}

impl Mapping {
    /// The file holds no code, so its architecture only tells the byte order and a pointer's size.
    pub(super) fn to_object(&self, kernels: &[u8]) -> Vec<u8> {
        let mut file =
            write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let parts = [&self.files[..], &self.functions, &self.names];
        for (name, contents) in SECTIONS
            .into_iter()
            .zip(parts)
            .chain([(kernel_list::NAME, kernels)])
        {
            let section = file.add_section(Vec::new(), name.into(), SectionKind::Other);
            file.set_section_data(section, contents, 8);
        }
        file.write().expect("sections of plain data make an object")
    }

    /// `None` if the file is damaged, or lacks a section.
    pub(super) fn from_object(bytes: &[u8]) -> Option<Self> {
        let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
        let [files, functions, names] =
            SECTIONS.map(|name| Some(file.section_by_name(name)?.data().ok()?.to_vec()));
        Some(Self {
            files: files?,
            functions: functions?,
            names: names?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_reads_back_unless_it_is_cut_off() {
        let mapping = Mapping {
            files: vec![1; 24],
            functions: vec![2; 40],
            names: vec![3; 8],
        };
        let object = mapping.to_object(&[4; 16]);
        assert!((0..object.len()).all(|length| Mapping::from_object(&object[..length]).is_none()));
        assert_eq!(Mapping::from_object(&object), Some(mapping));
    }
}
