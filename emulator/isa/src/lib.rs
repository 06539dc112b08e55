//! Decodes and executes AMD GPU instructions.

mod architecture;
mod dispatch;
mod fault;
mod memory;

pub use architecture::Architecture;
pub use dispatch::{Dispatch, Outcome, Processor, Supervisor};
pub use fault::{Cause, Fault, Location};
pub use memory::{DeviceMemory, LDS_APERTURE, Region, SCRATCH_APERTURE};
