//! AMD GPUs, through HSA (ROCr) and HIP.

mod bindings;
mod copies;
pub mod hooks;
mod life_cycle;
pub mod source;
