//! The part of `cuda_runtime_api.h` that we call. `tests-host/tests/runtime_headers.rs` checks each line.
//! The runtime numbers the errors that we tell apart as the driver does.

use super::abi::{CuKernel, Device, Status};
use crate::os::library::functions;
use std::ffi::c_void;

functions! {
    pub struct Functions {
        cudaGetDevice: fn(*mut Device) -> Status,
        cudaGetFuncBySymbol: fn(*mut CuKernel, *const c_void) -> Status,
    }
}
