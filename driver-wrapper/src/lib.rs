//! The `gpu-pgo` command: the compiler wrapper, and thin verbs over the other crates.

mod cc;
mod cli;
mod doctor;
mod emulate;
mod extract;
mod jit;
mod merge;
mod options;
mod payload;
mod preload;
mod report;
mod run;

/// For its fuzzer.
pub use cc::command_line::CommandLine;
pub use cli::main;
