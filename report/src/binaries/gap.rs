//! Code that cannot be measured, and why. `report` and `doctor` say it in the same words.

use gpu_pgo_contract::cuda_unit::{COPIES_VARIABLE, SPREAD_VARIABLE};
use gpu_pgo_contract::llvm::section::{COUNTERS, NAMES, RECORDS};

use super::binary::{Binary, GpuImage};
use super::elf::Elf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    SpirV,
    Correlated,
    /// The host's own counters, under `-profile-correlate=debug-info`.
    NamedInDebugInfo,
    DroppedSections,
    /// Packaging moved it into a `.kpack` archive.
    InArchive,
    /// Static functions of one name, in sources of one name.
    Twins,
    NoMapping,
    NotInstrumented,
}

impl Gap {
    /// What an AMD image lacks. One without kernels or counters has nothing to measure.
    pub(crate) fn in_image(image: &GpuImage, binary: &Binary) -> Option<Self> {
        let elf = &image.elf;
        if has_lost_section(elf) {
            Some(Self::DroppedSections)
        } else if elf.correlation().is_some() {
            Some(Self::Correlated)
        } else if elf.has_section(COUNTERS) {
            None
        } else {
            elf.has_kernels().then(|| Self::without_counters(binary))
        }
    }

    /// Why the GPU code of this binary has no counters.
    pub(crate) fn without_counters(binary: &Binary) -> Self {
        match binary.host().and_then(|host| host.correlation()) {
            Some(_) => Self::Correlated,
            None => Self::NotInstrumented,
        }
    }

    /// Words that can follow "not measured, as".
    pub fn cause(self) -> &'static str {
        match self {
            Self::SpirV => "it is SPIR-V, which ROCm compiles as it loads it, with no counters",
            Self::Correlated => {
                "it was built with profile correlation, which works only on the host"
            }
            Self::NamedInDebugInfo => {
                "llvm-cov cannot map code that was built with profile correlation by debug info"
            }
            Self::DroppedSections => {
                "--gc-sections on the device link dropped a section that describes its counters"
            }
            Self::InArchive => "packaging has moved it into a .kpack archive",
            Self::Twins => {
                "static functions in sources of one name have one name too, and the linker kept the mapping of only one"
            }
            Self::NoMapping => "it has no coverage mapping",
            Self::NotInstrumented => "it has no counters",
        }
    }

    /// Words that can follow "To measure it,".
    pub fn fix(self) -> &'static str {
        match self {
            Self::SpirV => "also build for the GPU itself, as with --offload-arch=gfx942",
            Self::Correlated | Self::NamedInDebugInfo => {
                "build without -fprofile-correlate, -profile-correlate and -debug-info-correlate"
            }
            Self::DroppedSections => {
                "build it again with this gpu-pgo, or link the device code without --gc-sections"
            }
            Self::InArchive => {
                "name the file in the build tree that this one was packaged from, which still holds the code"
            }
            Self::Twins => "rename those functions, or one of the sources",
            Self::NoMapping => {
                "compile every unit through `gpu-pgo cc` with -fprofile-instr-generate -fcoverage-mapping"
            }
            Self::NotInstrumented => {
                "compile through `gpu-pgo cc` with -fprofile-instr-generate -fcoverage-mapping, or with -fprofile-generate"
            }
        }
    }
}

/// No code refers to the sections that describe counters, so a linker may take them for garbage.
fn has_lost_section(elf: &Elf) -> bool {
    // Records and names come together. Where both are absent, that is profile correlation.
    let lacks_one = elf.has_section(COUNTERS) && elf.has_section(RECORDS) != elf.has_section(NAMES);
    lacks_one || (elf.has_symbol_starting(COPIES_VARIABLE) && !elf.has_section(SPREAD_VARIABLE))
}
