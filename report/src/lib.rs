//! Binaries and profiles in, coverage out.
//!
//! | Module | Its job | Uses |
//! | --- | --- | --- |
//! | [`model`] | coverage by source position, and what follows from it | |
//! | [`binaries`] | finds the host's and the GPUs' code in a file, with its coverage mappings | `model` |
//! | [`profiles`] | reads a directory of raw profiles, and merges them | `model` |
//! | [`measure`] | gives each profile to its code, runs `llvm-cov`, and fills the model | those three |
//! | [`render`] | writes the model as text, lcov, Cobertura, JSON or HTML | `model` |
//!
//! Warnings go to stderr as they arise.

pub mod binaries;
pub mod console;
pub mod files;
pub mod measure;
pub mod model;
pub mod profiles;
pub mod render;
pub mod text;
