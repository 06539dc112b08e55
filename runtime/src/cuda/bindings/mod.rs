//! The CUDA driver and the shared CUDA runtimes that the process already has. Nothing here loads one,
//! or starts the driver.
//!
//! A handle is a pointer into the driver. Safe code cannot make one up, but no type ties one to the
//! life of its object: that is the promise made to each handle's `from_raw`.
#![allow(unsafe_code)]

pub mod abi;
mod driver;
mod entered;
mod queries;
pub mod runtime;
mod runtime_abi;
pub mod status;

pub use abi::{CuContext, CuGreenContext, CuLibrary, CuModule, CuStream, Device, Status};
pub use driver::{Driver, LIBRARY};
pub use entered::{Entered, Mark};
pub use queries::Queries;
