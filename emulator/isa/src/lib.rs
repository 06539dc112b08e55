//! Decodes and executes AMD GPU instructions.
//!
//! `decode` turns machine code into `instruction`s with formulas from `families`. `code` keeps them in blocks.
//! `execute` runs a block on a `wave`, and `schedule` shares the calling thread among a dispatch's waves.

mod code;
mod decode;
mod descriptor;
mod dispatch;
mod execute;
mod families;
mod fault;
mod instruction;
mod lanes;
mod memory;
pub mod rig;
mod schedule;
mod simd;
mod symbols;
mod wave;

pub use dispatch::{Dispatch, Outcome, Processor, Supervisor};
pub use fault::{Cause, Fault, Location};
pub use gpu_pgo_chips as chips;
pub use memory::{DeviceMemory, LDS_APERTURE, Region, SCRATCH_APERTURE};
pub use symbols::kernel_name;

/// The decoder by itself, for its tests.
pub mod inspect {
    pub use crate::decode::encoding::{Encoding, Format, classify, encodings};
    pub use crate::decode::{length, mnemonic};
}
