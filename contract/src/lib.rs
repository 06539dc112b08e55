//! What two parts of gpu-pgo must agree on. Nothing here does I/O, or depends on another crate.

pub mod counting;
pub mod target;
pub mod vendor;
