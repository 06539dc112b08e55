//! Mends the coverage mapping of OpenCL kernels that did not go through `gpu-pgo cc`.
//!
//! Since clang 21 a kernel is a stub that calls its body. The stub gets a mapping but neither counters
//! nor a name, and for that `llvm-cov` refuses the whole code object.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};

use super::mapping::{self, name_ref};

const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

/// The code object, with each stub's record renamed to its body's. The two are alike otherwise, and
/// `llvm-cov` keeps one record of a name.
pub fn without_stubs(code_object: &[u8]) -> Cow<'_, [u8]> {
    let mut mended = Cow::Borrowed(code_object);
    let Ok(elf) = ElfFile64::<LittleEndian>::parse(code_object) else {
        return mended;
    };
    let section = elf.section_by_name(mapping::SECTION);
    let Some(((start, _), records)) =
        section.and_then(|found| found.file_range().zip(found.data().ok()))
    else {
        return mended;
    };
    // Records are aligned, and start with the hash of a name.
    let words = records
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word));
    let kernels = elf
        .dynamic_symbols()
        .filter_map(|symbol| symbol.name().ok()?.strip_suffix(".kd"));
    let present: HashSet<u64> = words.clone().collect();
    let bodies: HashMap<u64, u64> = kernels
        .map(|kernel| {
            (
                name_ref(kernel),
                name_ref(&format!("{BODY_PREFIX}{kernel}")),
            )
        })
        .filter(|(_, body)| present.contains(body))
        .collect();
    for (index, word) in words.enumerate() {
        if let Some(body) = bodies.get(&word) {
            mended.to_mut()[start as usize + 8 * index..][..8].copy_from_slice(&body.to_le_bytes());
        }
    }
    mended
}
