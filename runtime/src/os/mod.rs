//! What the runtime needs of Linux and the C library, beyond `std`.
#![allow(unsafe_code)]

pub mod file;
pub mod library;
pub mod loaded;
pub mod memory;
pub mod patch;
pub mod process;
pub mod sanitizer;
pub mod signals;
pub mod stack;
pub mod threads;
