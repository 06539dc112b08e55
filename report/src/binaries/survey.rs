//! The GPU images of a binary, by how they are instrumented.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::cuda_unit::MARKER_KERNEL;
use gpu_pgo_contract::llvm::section::{COUNTERS, MAPPING_FUNCTIONS};
use gpu_pgo_contract::tables::{ExtensionTable, SectionTable};
use gpu_pgo_contract::target;
use gpu_pgo_profraw::Version;

use super::binary::{Binary, GpuImage};
use super::gap::Gap;
use super::{embedded, fatbin};

/// What sets an image apart, as far as collecting its counts goes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ImageKind {
    pub target: String,
    pub instrumented: Option<Instrumented>,
    pub gap: Option<Gap>,
}

/// What is known of an image that has counters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Instrumented {
    pub version: Option<Version>,
    pub counting: Option<Counting>,
    pub is_mapped: bool,
    /// The runtime finds counters through a table, which only the wrapper's link always adds.
    pub has_table: bool,
    pub is_from_wrapper: bool,
}

fn kind_of(image: &GpuImage, binary: &Binary) -> ImageKind {
    let is_cuda = image.side().is_cuda();
    let instrumented = (is_cuda || image.elf.has_section(COUNTERS)).then(|| Instrumented {
        version: image.elf.profile_version(),
        counting: image.counting,
        is_mapped: image.elf.has_section(MAPPING_FUNCTIONS),
        is_from_wrapper: is_cuda || image.elf.exports_symbol_starting(ExtensionTable::SYMBOL),
        has_table: is_cuda || image.elf.exports_symbol_starting(SectionTable::SYMBOL),
    });
    ImageKind {
        target: image.target.clone(),
        instrumented,
        gap: Gap::in_image(image, binary),
    }
}

/// How many images there are of each kind.
pub fn survey(binary: &Binary) -> Result<BTreeMap<ImageKind, usize>> {
    let mut images: BTreeMap<ImageKind, usize> = BTreeMap::new();
    let spirv_modules = binary.for_each_image(|image| {
        *images.entry(kind_of(&image, binary)).or_default() += 1;
        Ok(())
    })?;
    let spirv = ImageKind {
        target: target::SPIRV.to_owned(),
        instrumented: None,
        gap: Some(Gap::SpirV),
    };
    images.extend((spirv_modules > 0).then_some((spirv, spirv_modules)));
    let in_archive = ImageKind {
        target: target::UNKNOWN_AMD.to_owned(),
        instrumented: None,
        gap: Some(Gap::InArchive),
    };
    images.extend(binary.refers_to_archive().then_some((in_archive, 1)));
    // CUDA code without a mapping shows only in the fat binaries.
    let code = binary.cuda_code();
    let counting = embedded::counting(code);
    let is_instrumented =
        counting.is_some() || memchr::memmem::find(code, MARKER_KERNEL.as_bytes()).is_some();
    let mapped: BTreeSet<_> = images
        .keys()
        .filter_map(|kind| target::cuda_capability(&kind.target))
        .collect();
    for capability in fatbin::capabilities(code)
        .into_iter()
        .filter(|capability| !mapped.contains(capability))
    {
        let instrumented = Instrumented {
            version: None,
            counting,
            is_mapped: false,
            has_table: true,
            is_from_wrapper: true,
        };
        let kind = ImageKind {
            target: target::cuda_processor(capability),
            instrumented: is_instrumented.then_some(instrumented),
            gap: (!is_instrumented).then(|| Gap::without_counters(binary)),
        };
        *images.entry(kind).or_default() += 1;
    }
    Ok(images)
}
