//! Hooks on the CUDA driver's contexts, code, stream captures and launches.
//!
//! A caller gets a driver function in one of three ways, and each is made to give it the hook: an
//! import, `dlsym`, or `cuGetProcAddress`. The CUDA runtime, static or shared, uses the last two. If
//! a shared one did so before we were loaded, its own callers' imports are hooked instead.
#![allow(unsafe_code)]

mod calls;
mod imports;
mod names;
mod stand_ins;
mod uses;

pub use super::bindings::LIBRARY as DRIVER;
pub use imports::{intercept, redirects};
pub use uses::look_for_start;
