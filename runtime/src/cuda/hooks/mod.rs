//! Hooks on the CUDA driver's contexts, modules and libraries. None is on the path of a launch.
//!
//! A caller gets a driver function in one of three ways, and each is made to give it the hook: an
//! import, `dlsym`, or `cuGetProcAddress`. The CUDA runtime, static or shared, uses the last two.
//! If it did so before we were loaded, the pointers that it keeps are found in its data and replaced.
#![allow(unsafe_code)]

mod calls;
mod names;
mod stand_ins;

pub use super::bindings::LIBRARY as DRIVER;
pub use stand_ins::{install_in_data, intercept, redirects};
