//! Binaries and profiles in, coverage out.
//!
//! | Module | Its job | Uses |
//! | --- | --- | --- |
//! | [`model`] | coverage by source position, and what follows from it | |
//! | [`binaries`] | finds the host's and the GPUs' code in a file, with its coverage mappings | `model` |
//! | [`profiles`] | reads a directory of raw profiles, and merges them | `model` |
//! | [`measure`] | gives each profile to its code, runs `llvm-cov`, and fills the model | those three |
//! | [`changes`] | compares the model with git's changes, and with an earlier report | `model`, `measure` |
//! | [`render`] | writes that as text, Markdown, lcov, Cobertura, JSON or HTML | `model`, `changes` |
//!
//! Warnings go to stderr as they arise.

pub mod binaries;
pub mod changes;
pub mod console;
pub mod files;
pub mod measure;
pub mod model;
pub mod profiles;
pub mod render;
pub mod text;
