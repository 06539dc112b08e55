//! The parts of `run_gpu_tests` that read what users write, and its built-in tools.

mod ere;
pub mod filecheck;
pub mod not;
pub mod script;
pub mod text;
