//! What compilers leave in binaries: the host's and the GPUs' code, and their coverage mappings.
//!
//! Every input is untrusted. The modules that are public are so for the fuzzer.

mod amd_metadata;
mod binary;
pub mod bundle;
pub mod elf;
pub mod embedded;
mod extract;
pub mod fatbin;
mod folders;
mod gap;
pub mod mapping;
pub(crate) mod opencl;
pub(crate) mod sections;
mod survey;

pub use binary::Binary;
pub(crate) use binary::GpuImage;
pub use extract::extract;
pub use folders::{Found, find};
pub use gap::Gap;
pub use survey::{ImageKind, Instrumented, survey};
