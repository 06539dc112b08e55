//! Mends the coverage mapping of OpenCL kernels that did not go through `gpu-pgo cc`.
//!
//! [`OPENCL_BODY_PREFIX`] tells what is wrong with it, and since which clang.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use gpu_pgo_contract::llvm::section::MAPPING_FUNCTIONS;
use gpu_pgo_contract::llvm::symbol::OPENCL_BODY_PREFIX;
use gpu_pgo_profraw::name_ref;

use super::binary::GpuImage;

/// The code object, with each stub's record renamed to its body's. The two are alike otherwise, and
/// `llvm-cov` keeps one record of a name.
pub fn without_stubs<'a>(image: &GpuImage<'a>) -> Cow<'a, [u8]> {
    let mut mended = Cow::Borrowed(image.bytes);
    let section = image.elf.file_range(MAPPING_FUNCTIONS);
    let Some((start, records)) =
        section.and_then(|range| Some((range.start, image.bytes.get(range)?)))
    else {
        return mended;
    };
    // Records are aligned, and start with the hash of a name.
    let words = records
        .as_chunks()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word));
    let present: HashSet<u64> = words.clone().collect();
    let bodies: HashMap<u64, u64> = image
        .elf
        .kernels()
        .map(|kernel| {
            (
                name_ref(kernel),
                name_ref(&format!("{OPENCL_BODY_PREFIX}{kernel}")),
            )
        })
        .filter(|(_, body)| present.contains(body))
        .collect();
    for (index, word) in words.enumerate() {
        if let Some(body) = bodies.get(&word) {
            mended.to_mut()[start + 8 * index..][..8].copy_from_slice(&body.to_le_bytes());
        }
    }
    mended
}
