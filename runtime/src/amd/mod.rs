//! AMD GPUs, through HSA and HIP.

mod bindings;
pub mod hooks;
pub mod source;
