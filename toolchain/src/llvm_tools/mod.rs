//! Finds the `llvm-profdata` and `llvm-cov` that read a given raw profile version.
//!
//! A release reads only its own version, and vendors' version numbers tell little, so each
//! candidate is tried on a sample.

mod candidates;
mod finder;
mod sample;
mod tools;

pub use candidates::COMPILERS;
pub use finder::{CodeTraits, ToolFinder};
pub use tools::{LlvmTools, describe};
