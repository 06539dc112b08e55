//! The `gpu-pgo` command: the compiler wrapper, the emulator's launcher and the other verbs.

pub mod cc;
pub mod cli;
mod doctor;
pub mod emulate;
pub mod jit;
mod merge;
mod options;
pub mod payload;
pub mod preload;
mod report;
mod run;

pub use gpu_pgo_toolchain::{self as toolchain, cache, process};
