//! AMD GPUs, through HSA (ROCr) and HIP.

mod bindings;
pub mod hooks;
mod life_cycle;
pub mod source;
