//! What an ELF file, for the host or for a GPU, says about its instrumentation.

use std::ffi::CStr;
use std::ops::Range;

use anyhow::{Context, Result};
use gpu_pgo_contract::llvm::{section, symbol};
use gpu_pgo_contract::tables::SectionTable;
use gpu_pgo_profraw::Version;
use object::elf::{
    ELFMAG, EM_AMDGPU, EM_CUDA, ET_DYN, ET_EXEC, FileHeader64, NoteType, SectionHeader64,
};
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, ReadRef};

use super::amd_metadata;

pub(crate) const MAGIC: &[u8] = &ELFMAG;

type Header = FileHeader64<LittleEndian>;

/// Only the magic is checked, so that a damaged file is still known for what it is.
fn header(bytes: &[u8]) -> Option<&Header> {
    bytes.starts_with(MAGIC).then(|| bytes.read_at(0).ok())?
}

pub(crate) fn is_amdgpu(bytes: &[u8]) -> bool {
    header(bytes).is_some_and(|header| header.e_machine(LittleEndian) == EM_AMDGPU)
}

pub(crate) fn is_cubin(bytes: &[u8]) -> bool {
    header(bytes).is_some_and(|header| header.e_machine(LittleEndian) == EM_CUDA)
}

/// Whether the bytes start an executable or a shared object of 64 bits.
pub(crate) fn is_linked(bytes: &[u8]) -> bool {
    let header = header(bytes).filter(|header| header.is_class_64() && header.is_little_endian());
    header.is_some_and(|header| [ET_EXEC, ET_DYN].contains(&header.e_type(LittleEndian)))
}

/// The AMD code object that `bytes` starts with. Linkers put the section headers last.
pub(crate) fn amdgpu_extent(bytes: &[u8]) -> Option<&[u8]> {
    let header = header(bytes).filter(|_| is_amdgpu(bytes))?;
    let entry_size = usize::from(header.e_shentsize(LittleEndian));
    let table_size = entry_size * usize::from(header.e_shnum(LittleEndian));
    let end = table_size.checked_add(header.e_shoff(LittleEndian) as usize)?;
    let is_plausible =
        entry_size == size_of::<SectionHeader64<LittleEndian>>() && end >= size_of::<Header>();
    is_plausible.then(|| bytes.get(..end))?
}

/// Where a build that keeps its records out of memory, and so out of its profiles, has them.
#[derive(Clone, Copy, PartialEq)]
pub enum Correlation {
    DebugInfo,
    Binary,
}

pub struct Elf<'a>(ElfFile64<'a, LittleEndian>);

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        ElfFile64::parse(bytes)
            .map(Self)
            .context("it is cut off, or not a 64-bit ELF file")
    }

    /// The contents of every section of this name: an object file may have many.
    pub fn sections(&self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.0
            .sections()
            .filter(move |section| section.name() == Ok(name))
            .filter_map(|section| section.data().ok())
    }

    pub fn file_range(&self, section: &str) -> Option<Range<usize>> {
        let (start, size) = self.0.section_by_name(section)?.file_range()?;
        Some(start as usize..start.checked_add(size)? as usize)
    }

    /// An empty section does not count.
    pub fn has_section(&self, name: &'a str) -> bool {
        self.sections(name).any(|contents| !contents.is_empty())
    }

    pub fn build_id(&self) -> Option<&'a [u8]> {
        self.0.build_id().ok()?
    }

    fn symbol_range(&self, name: &str) -> Option<Range<u64>> {
        let mut symbols = self.0.dynamic_symbols().chain(self.0.symbols());
        let symbol = symbols.find(|symbol| !symbol.is_undefined() && symbol.name() == Ok(name))?;
        Some(symbol.address()..symbol.address().checked_add(symbol.size())?)
    }

    fn symbol_address(&self, name: &str) -> Option<u64> {
        Some(self.symbol_range(name)?.start)
    }

    /// Whether it has an AMD kernel, as a kernel descriptor shows.
    pub fn has_kernels(&self) -> bool {
        self.kernels().next().is_some()
    }

    /// The names of the kernels of an AMD code object.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &'a str> {
        let symbols = self.0.dynamic_symbols();
        symbols.filter_map(|symbol| symbol.name().ok()?.strip_suffix(".kd"))
    }

    /// Searches the full symbol table, which a stripped file lacks.
    pub(crate) fn has_symbol_starting(&self, prefix: &str) -> bool {
        let mut symbols = self.0.symbols();
        symbols.any(|symbol| symbol.name().is_ok_and(|name| name.starts_with(prefix)))
    }

    /// The profile correlation that all its units were built with. If only some were, it has records,
    /// and this is `None`.
    pub fn correlation(&self) -> Option<Correlation> {
        (self.has_section(section::COUNTERS) && !self.has_section(section::RECORDS)).then(|| {
            match self.has_section(section::CORRELATED_RECORDS) {
                true => Correlation::Binary,
                false => Correlation::DebugInfo,
            }
        })
    }

    pub(crate) fn exports_symbol_starting(&self, prefix: &str) -> bool {
        self.0
            .dynamic_symbols()
            .any(|symbol| symbol.name().is_ok_and(|name| name.starts_with(prefix)))
    }

    /// The bytes from a load address to the end of its section.
    fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        self.0
            .sections()
            .filter(|section| section.address() != 0)
            .find_map(|section| {
                let offset = usize::try_from(address.checked_sub(section.address())?).ok()?;
                section
                    .data()
                    .ok()?
                    .get(offset..)
                    .filter(|rest| !rest.is_empty())
            })
    }

    /// The pattern of `-fprofile-instr-generate=`, if the build gave one.
    pub fn profile_pattern(&self) -> Option<&'a CStr> {
        let bytes = self.bytes_at(self.symbol_address(symbol::FILE_NAME)?)?;
        CStr::from_bytes_until_nul(bytes)
            .ok()
            .filter(|pattern| !pattern.is_empty())
    }

    /// The version that this file's profiles will have.
    pub fn profile_version(&self) -> Option<Version> {
        // The word has a symbol. Where that is stripped, an AMD image's table still points to it.
        let through_table = || {
            let table = self.symbol_range(SectionTable::SYMBOL)?;
            let slot = SectionTable::version_slot(&table)?;
            let (_, relocation) = self.0.dynamic_relocations()?.find(|(at, _)| *at == slot)?;
            u64::try_from(relocation.addend()).ok()
        };
        let address = self
            .symbol_address(symbol::RAW_VERSION)
            .or_else(through_table)?;
        let word = u64::from_le_bytes(*self.bytes_at(address)?.first_chunk()?);
        Version::of_image(word, self.has_section(section::UNIFORM_COUNTERS)).ok()
    }

    /// The target of an AMD code object, such as `gfx90a:xnack-`.
    pub fn amd_target(&self) -> Option<&'a str> {
        const NT_AMDGPU_METADATA: NoteType = NoteType(32);
        let sections = self.0.elf_section_table().iter();
        sections
            .filter_map(|section| section.notes(LittleEndian, self.0.data()).ok()?)
            .flat_map(|notes| notes.map_while(Result::ok))
            .filter(|note| {
                note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA
            })
            .find_map(|note| amd_metadata::target(note.desc()))
    }
}
