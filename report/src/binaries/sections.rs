//! A coverage mapping without its code, which is all that `llvm-cov` reads.

use gpu_pgo_contract::llvm::section::{CORRELATED_NAMES, MAPPING_FILES, MAPPING_FUNCTIONS, NAMES};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, write};

use super::elf::Elf;

#[derive(Default)]
pub struct MappingSections {
    pub files: Vec<u8>,
    pub functions: Vec<u8>,
    pub names: Vec<u8>,
}

impl MappingSections {
    pub fn of(elf: &Elf) -> Self {
        let joined = |names: &[&'static str]| {
            let mut bytes = Vec::new();
            for section in names.iter().flat_map(|name| elf.sections(name)) {
                bytes.extend(section);
                bytes.resize(bytes.len().next_multiple_of(8), 0);
            }
            bytes
        };
        Self {
            files: joined(&[MAPPING_FILES]),
            functions: joined(&[MAPPING_FUNCTIONS]),
            names: joined(&[NAMES, CORRELATED_NAMES]),
        }
    }

    /// The file holds no code, so its architecture only tells the byte order and a pointer's size.
    pub fn to_object(&self) -> Vec<u8> {
        let mut file =
            write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        for (name, contents) in [
            (MAPPING_FILES, &self.files),
            (MAPPING_FUNCTIONS, &self.functions),
            (NAMES, &self.names),
        ] {
            let section = file.add_section(Vec::new(), name.into(), SectionKind::Other);
            file.set_section_data(section, contents, 8);
        }
        file.write().expect("sections of plain data make an object")
    }
}
