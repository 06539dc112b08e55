//! The part of HIP's header that we use. `tests-host/tests/runtime_headers.rs` checks each line.

use crate::os::library::{constants, functions};
use std::ffi::{c_char, c_int, c_uint, c_void};

constants! {
    hipSuccess: c_int = 0;
    hipMemcpyDeviceToHost: c_int = 2;
    hipStreamCaptureModeRelaxed: c_int = 2;
}

functions! {
    pub struct Hip {
        hipGetDeviceCount: fn(*mut c_int) -> c_int,
        hipDeviceGetPCIBusId: fn(*mut c_char, c_int, c_int) -> c_int,
        hipSetDevice: fn(c_int) -> c_int,
        hipThreadExchangeStreamCaptureMode: fn(*mut c_int) -> c_int,
        hipHostMalloc: fn(*mut *mut c_void, usize, c_uint) -> c_int,
        hipHostFree: fn(*mut c_void) -> c_int,
        hipGetSymbolAddress: fn(*mut u64, usize) -> c_int,
        hipMemcpy: fn(*mut c_void, u64, usize, c_int) -> c_int,
    }
}
