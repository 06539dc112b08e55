//! Saves the code objects that ROCm compiled under `gpu-pgo run`. They exist only in memory, and a
//! report needs their coverage mapping.

use super::{identities, locked};
use crate::amd::bindings::hsa::{JustFrozen, Loader};
use crate::failure::Result;
use crate::log::warning;
use crate::{output, settings};
use gpu_pgo_contract::llvm::section;
use gpu_pgo_contract::mapping_sections::FunctionRecord;
use gpu_pgo_contract::{file_name, tables};
use object::LittleEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, SectionHeader};
use siphasher::sip::SipHasher13;
use std::hash::Hasher;
use std::path::Path;

pub fn save(frozen: &JustFrozen) {
    let Some(directory) = &settings::get().save_images else {
        return;
    };
    if let Err(cause) = locked::if_running(|_, loader| save_in(directory, loader, frozen)) {
        warning!(
            "cannot save a code object in {}: {cause}",
            directory.display()
        );
    }
}

fn save_in(directory: &Path, loader: &Loader, frozen: &JustFrozen) -> Result<()> {
    for object in loader.code_objects(frozen.executable())? {
        identities::forget(&object);
        if let Some(file) = frozen.file_of(&object)
            && loader.symbol(&object, tables::JIT_SYMBOL)?.is_some()
        {
            let architecture = loader.hsa().architecture(object.agent())?;
            let identity = identity(|section| contents(file, section));
            identities::set(&object, identity);
            let name = file_name::saved_image(&architecture, identity);
            output::create_once(&directory.join(name), file)?;
        }
    }
    Ok(())
}

/// Equal for each compile of one source, so that it is saved once. Only the functions' names, records,
/// code and regions go into it: the rest holds temporary paths. Users keep these names, so the hash is fixed.
fn identity<'a>(contents: impl Fn(&str) -> Option<&'a [u8]>) -> u64 {
    let mut hasher = SipHasher13::new();
    for name in [section::NAMES, section::RECORDS, ".text"] {
        hasher.write(contents(name).unwrap_or_default());
    }
    for record in FunctionRecord::all(contents(section::MAPPING_FUNCTIONS).unwrap_or_default()) {
        hasher.write(record.mapping);
    }
    hasher.finish()
}

fn contents<'a>(file: &'a [u8], section: &str) -> Option<&'a [u8]> {
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let sections = header.sections(LittleEndian, file).ok()?;
    let (_, found) = sections.section_by_name(LittleEndian, section.as_bytes())?;
    found.data(LittleEndian, file).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Release 0.1 used the `DefaultHasher` of Rust 1.95, which gave this value.
    #[test]
    fn the_hash_in_a_saved_images_name_is_the_one_that_was_released() {
        let contents = |name: &str| match name {
            "__llvm_prf_names" => Some(&b"the names"[..]),
            "__llvm_prf_data" => Some(&b"the records"[..]),
            _ => None,
        };
        assert_eq!(identity(contents), 0x1ad1_b589_d1ea_ddb1);
    }

    /// A code object inside a bundle need not be aligned.
    #[test]
    fn a_section_is_found_in_a_file_at_any_address() {
        #[used]
        #[allow(unsafe_code)]
        #[unsafe(link_section = "a_section")]
        static BYTES: [u8; 3] = [1, 2, 3];
        let shifted = [vec![0], std::fs::read("/proc/self/exe").unwrap()].concat();
        assert_eq!(contents(&shifted[1..], "a_section"), Some(&BYTES[..]));
        assert_eq!(contents(&shifted[1..], "a_sect"), None);
        assert_eq!(contents(&shifted[1..100], "a_section"), None);
    }
}
