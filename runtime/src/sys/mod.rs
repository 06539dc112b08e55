//! Bindings to the system and to the GPU runtimes. What they export is safe to use.
#![allow(unsafe_code)]

pub mod cuda;
pub mod file;
pub mod hip;
pub mod host;
pub mod hsa;
pub mod loaded;
pub mod os;
