//! NVIDIA GPUs, through the CUDA driver.

mod bindings;
pub mod hooks;
mod life_cycle;
pub mod source;
