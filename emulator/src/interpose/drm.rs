//! The few functions of libdrm through which ROCr asks about a chip.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use gpu_pgo_chips::{Family, WALL_CLOCK_MHZ};

use super::{any_driver, files, own_driver};
use crate::abi::drm::{
    FAMILY_RDNA3, FAMILY_VEGA, INFO_ASIC_ID, INFO_COUNTER_FREQUENCY, INFO_FAMILY_ID, INFO_WORDS,
};
use crate::gpu::Gpu;
use crate::sys::Errno;

/// `amdgpu_device_handle`. Ours are the addresses of the driver's GPUs.
pub(super) type Handle = *const c_void;

type GpuInfo = [u32; INFO_WORDS];

/// The version of amdgpu in Linux 6.9, whose KFD is the emulated one.
const DRM_VERSION: (u32, u32) = (3, 57);

hidden_definitions! {
    drmOpenRender: unsafe extern "C" fn(c_int) -> c_int;
    amdgpu_device_initialize: unsafe extern "C" fn(c_int, *mut u32, *mut u32, *mut Handle) -> c_int;
    amdgpu_device_deinitialize: unsafe extern "C" fn(Handle) -> c_int;
    amdgpu_device_get_fd: unsafe extern "C" fn(Handle) -> c_int;
    amdgpu_get_marketing_name: unsafe extern "C" fn(Handle) -> *const c_char;
    amdgpu_query_gpu_info: unsafe extern "C" fn(Handle, *mut GpuInfo) -> c_int;
}

pub(super) fn gpu_of(handle: Handle) -> Option<&'static Gpu> {
    any_driver()?
        .gpus
        .iter()
        .find(|gpu| ptr::addr_eq(*gpu, handle))
}

/// libdrm returns an error as a negative number.
pub(super) fn or_negative(result: Result<c_int, Errno>) -> c_int {
    result.unwrap_or_else(|errno| -errno.raw_os_error())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmOpenRender(minor: c_int) -> c_int {
    match files::open_render_node(minor as u32) {
        Some(result) => or_negative(result),
        // SAFETY: the caller's own argument.
        None => unsafe { next::drmOpenRender()(minor) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_initialize(
    descriptor: c_int,
    major: *mut u32,
    minor: *mut u32,
    handle: *mut Handle,
) -> c_int {
    let Some(gpu) = own_driver().and_then(|driver| driver.gpu_behind(descriptor)) else {
        // SAFETY: the caller's own arguments.
        return unsafe { next::amdgpu_device_initialize()(descriptor, major, minor, handle) };
    };
    // SAFETY: the caller passes room for the three results.
    unsafe {
        (*major, *minor) = DRM_VERSION;
        *handle = ptr::from_ref(gpu).cast();
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_deinitialize(handle: Handle) -> c_int {
    // SAFETY: the caller's own argument.
    gpu_of(handle).map_or_else(
        || unsafe { next::amdgpu_device_deinitialize()(handle) },
        |_| 0,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_device_get_fd(handle: Handle) -> c_int {
    match gpu_of(handle) {
        Some(gpu) => or_negative(gpu.render_node.open()),
        // SAFETY: the caller's own argument.
        None => unsafe { next::amdgpu_device_get_fd()(handle) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_get_marketing_name(handle: Handle) -> *const c_char {
    match gpu_of(handle) {
        Some(gpu) => gpu.chip.marketing_name.as_ptr(),
        // SAFETY: the caller's own argument.
        None => unsafe { next::amdgpu_get_marketing_name()(handle) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_query_gpu_info(handle: Handle, result: *mut GpuInfo) -> c_int {
    let Some(gpu) = gpu_of(handle) else {
        // SAFETY: the caller's own arguments.
        return unsafe { next::amdgpu_query_gpu_info()(handle, result) };
    };

    let mut info: GpuInfo = [0; _];
    info[INFO_ASIC_ID] = gpu.chip.pci_device;
    info[INFO_FAMILY_ID] = match gpu.chip.family {
        Family::Gfx9 => FAMILY_VEGA,
        Family::Gfx11 => FAMILY_RDNA3,
    };
    info[INFO_COUNTER_FREQUENCY] = WALL_CLOCK_MHZ * 1000;
    // SAFETY: the caller passes room for the structure.
    unsafe { result.write(info) };
    0
}
