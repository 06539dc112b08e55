//! What the stand-in finds in the folder above its own, where `cargo xtask env` puts it.

/// The upstream clang that serves as driver, front end and host compiler.
pub const FRONT_END: &str = "front-end";
/// AMD's LLVM library.
pub const LIBRARY: &str = "library";
/// A file that holds the major version of that library.
pub const MAJOR: &str = "major";
