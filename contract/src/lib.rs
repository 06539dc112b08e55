//! What two parts of gpu-pgo must agree on. Nothing here does I/O, or depends on another crate.

pub mod counting;
pub mod cuda_unit;
pub mod spread;
pub mod target;
pub mod vendor;
