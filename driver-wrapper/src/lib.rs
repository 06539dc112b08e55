//! The `gpu-pgo` command: the compiler wrapper, the emulator's launcher and the workflow around them.

pub mod cc;
pub mod cli;
pub mod emulate;
pub mod jit;
pub mod payload;
pub mod preload;
pub mod workflow;

pub use gpu_pgo_toolchain::{self as toolchain, cache, process};
