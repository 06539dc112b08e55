//! Runs LLVM-style GPU tests against an installed toolchain.

fn main() {}
