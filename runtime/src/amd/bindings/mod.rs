//! The HSA and HIP libraries that the process already has.
#![allow(unsafe_code)]

pub mod hip;
pub mod hsa;
