//! Whose GPU a compile is for.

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
}
