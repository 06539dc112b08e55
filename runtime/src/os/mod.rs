//! What the runtime needs of Linux and the C library, beyond `std`.
#![allow(unsafe_code)]

pub mod file;
pub mod loaded;
pub mod process;
