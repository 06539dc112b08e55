//! Parsers for what compilers leave in binaries. Bytes in, values out; every input is untrusted.

pub mod bundle;
pub mod counting;
pub mod cuda_mapping;
mod cursor;
pub mod elf;
pub mod fatbin;
pub mod mapping;
pub mod opencl;
