//! NVIDIA GPUs, through the CUDA driver.

mod bindings;
pub mod hooks;
pub mod source;
