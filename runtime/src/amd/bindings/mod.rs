//! The HSA and HIP libraries that the process already has.
//!
//! An HSA handle is a pointer into that library. Safe code cannot make one up, but no type ties one to
//! the life of its object: that is the promise made to [`hsa::Loader::new`] and [`hsa::Queue::new`].
#![allow(unsafe_code)]

pub mod hip;
pub mod hsa;
