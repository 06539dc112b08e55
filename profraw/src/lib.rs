//! LLVM's raw profile format, versions 10 and 11.

pub mod cuda;
