//! The part of `cuda.h` that we use. `tests-host/tests/runtime_headers.rs` checks each line, with
//! CUDA 12 and 13.

use crate::os::library::{constants, functions};
use std::ffi::{c_char, c_int, c_uint, c_void};

/// `CUresult`. It is no enum, since a later driver has more values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct Status(pub c_int);

pub type Device = c_int;

macro_rules! handles {
    ($($name:ident),*) => {$(
        /// The default is null, which the driver refuses or takes for "the current one".
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub(super) usize);
    )*};
}
handles!(
    CuContext,
    CuGreenContext,
    CuModule,
    CuLibrary,
    CuKernel,
    CuStream,
    CuEvent
);

constants! {
    CUDA_SUCCESS: Status = Status(0);
    CUDA_ERROR_DEINITIALIZED: Status = Status(4);
    CUDA_ERROR_INVALID_CONTEXT: Status = Status(201);
    CUDA_ERROR_CONTAINED: Status = Status(226);
    CUDA_ERROR_NOT_FOUND: Status = Status(500);
    CUDA_ERROR_NOT_READY: Status = Status(600);
    CUDA_ERROR_ILLEGAL_ADDRESS: Status = Status(700);
    CUDA_ERROR_LAUNCH_TIMEOUT: Status = Status(702);
    CUDA_ERROR_CONTEXT_IS_DESTROYED: Status = Status(709);
    CUDA_ERROR_ASSERT: Status = Status(710);
    CUDA_ERROR_HARDWARE_STACK_ERROR: Status = Status(714);
    CUDA_ERROR_ILLEGAL_INSTRUCTION: Status = Status(715);
    CUDA_ERROR_MISALIGNED_ADDRESS: Status = Status(716);
    CUDA_ERROR_INVALID_ADDRESS_SPACE: Status = Status(717);
    CUDA_ERROR_INVALID_PC: Status = Status(718);
    CUDA_ERROR_LAUNCH_FAILED: Status = Status(719);
    CUDA_ERROR_TENSOR_MEMORY_LEAK: Status = Status(721);
    CUDA_ERROR_NOT_SUPPORTED: Status = Status(801);
    CUDA_ERROR_MPS_CLIENT_TERMINATED: Status = Status(810);
    CUDA_ERROR_STREAM_CAPTURE_INVALIDATED: Status = Status(901);
    CUDA_ERROR_STREAM_CAPTURE_UNJOINED: Status = Status(904);
    CUDA_ERROR_EXTERNAL_DEVICE: Status = Status(911);
    CU_STREAM_CAPTURE_MODE_RELAXED: c_int = 2;
    CU_STREAM_NON_BLOCKING: c_uint = 1;
    CU_EVENT_DISABLE_TIMING: c_uint = 2;
}

/// Where `CUlaunchConfig` and `cudaLaunchConfig_t` have their stream.
pub const CONFIGURED_STREAM_OFFSET: usize = 32;

/// The answer of a function that the driver is too old to have.
const TOO_OLD: Status = CUDA_ERROR_NOT_SUPPORTED;

functions! {
    pub struct Functions {
        cuDeviceGetCount: fn(*mut c_int) -> Status = TOO_OLD,
        cuDevicePrimaryCtxGetState: fn(Device, *mut c_uint, *mut c_int) -> Status = TOO_OLD,
        cuDevicePrimaryCtxRetain: fn(*mut CuContext, Device) -> Status = TOO_OLD,
        cuDevicePrimaryCtxRelease_v2: fn(Device) -> Status = TOO_OLD,
        cuCtxGetCurrent: fn(*mut CuContext) -> Status = TOO_OLD,
        cuStreamGetCtx: fn(CuStream, *mut CuContext) -> Status = TOO_OLD,
        cuCtxFromGreenCtx: fn(*mut CuContext, CuGreenContext) -> Status = TOO_OLD,
        cuCtxGetDevice: fn(*mut Device) -> Status = TOO_OLD,
        cuStreamGetGreenCtx: fn(CuStream, *mut CuGreenContext) -> Status = TOO_OLD,
        cuCtxGetId: fn(CuContext, *mut u64) -> Status = TOO_OLD,
        cuCtxPushCurrent_v2: fn(CuContext) -> Status = TOO_OLD,
        cuCtxPopCurrent_v2: fn(*mut CuContext) -> Status = TOO_OLD,
        cuCtxRecordEvent: fn(CuContext, CuEvent) -> Status = TOO_OLD,
        cuThreadExchangeStreamCaptureMode: fn(*mut c_int) -> Status = TOO_OLD,
        cuEventCreate: fn(*mut CuEvent, c_uint) -> Status = TOO_OLD,
        cuEventQuery: fn(CuEvent) -> Status = TOO_OLD,
        cuEventDestroy_v2: fn(CuEvent) -> Status = TOO_OLD,
        cuStreamCreate: fn(*mut CuStream, c_uint) -> Status = TOO_OLD,
        cuStreamIsCapturing: fn(CuStream, *mut c_int) -> Status = TOO_OLD,
        cuStreamQuery: fn(CuStream) -> Status = TOO_OLD,
        cuStreamSynchronize: fn(CuStream) -> Status = TOO_OLD,
        cuStreamDestroy_v2: fn(CuStream) -> Status = TOO_OLD,
        cuMemcpyDtoHAsync_v2: fn(*mut c_void, u64, usize, CuStream) -> Status = TOO_OLD,
        cuMemcpyHtoDAsync_v2: fn(u64, *const c_void, usize, CuStream) -> Status = TOO_OLD,
        cuLibraryGetKernel: fn(*mut CuKernel, CuLibrary, *const c_char) -> Status = TOO_OLD,
        cuLibraryGetModule: fn(*mut CuModule, CuLibrary) -> Status = TOO_OLD,
        cuModuleGetFunction: fn(*mut CuKernel, CuModule, *const c_char) -> Status = TOO_OLD,
        cuModuleGetFunctionCount: fn(*mut c_uint, CuModule) -> Status = TOO_OLD,
        cuModuleEnumerateFunctions: fn(*mut CuKernel, c_uint, CuModule) -> Status = TOO_OLD,
        cuModuleGetGlobal_v2: fn(*mut u64, *mut u64, CuModule, *const c_char) -> Status = TOO_OLD,
        cuFuncGetModule: fn(*mut CuModule, CuKernel) -> Status = TOO_OLD,
        cuFuncGetName: fn(*mut *const c_char, CuKernel) -> Status = TOO_OLD,
    }
}
