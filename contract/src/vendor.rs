//! Whose GPU a compile, a program or a profile is for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    /// AMD's triples start with `amdgcn`, and from clang 24 on with `amdgpu`.
    pub fn of_triple(triple: &str) -> Option<Self> {
        match triple {
            _ if triple.starts_with("amdg") => Some(Self::Amd),
            _ if triple.starts_with("nvptx64") => Some(Self::Nvidia),
            _ => None,
        }
    }

    /// Of a name such as `gfx90a` or `sm_90`.
    pub fn of_processor(processor: &str) -> Option<Self> {
        Some(Self::split_processor(processor)?.0)
    }

    /// How the names of its processors begin.
    pub const fn processor_prefix(self) -> &'static str {
        match self {
            Self::Amd => "gfx",
            Self::Nvidia => "sm_",
        }
    }

    /// The vendor, and the rest of the name.
    pub(crate) fn split_processor(processor: &str) -> Option<(Self, &str)> {
        let mut vendors = [Self::Amd, Self::Nvidia].into_iter();
        vendors
            .find_map(|vendor| Some((vendor, processor.strip_prefix(vendor.processor_prefix())?)))
    }
}
