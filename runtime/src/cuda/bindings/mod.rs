//! The CUDA driver that the process already has. Nothing here loads it or starts it.
//!
//! A handle is a pointer into the driver. Safe code cannot make one up, but no type ties one to the
//! life of its object: that is the promise made to each handle's `from_raw`.
#![allow(unsafe_code)]

pub mod abi;
mod driver;
mod entered;
mod queries;
pub mod status;

pub use abi::{CuContext, CuLibrary, CuModule, Device, Status};
pub use driver::{Driver, LIBRARY};
pub use entered::Entered;
pub use queries::Queries;
