//! The functions of libdrm with which ROCr maps a buffer at an address of the program's choice, as
//! `hipMemMap` and HIP's memory pools do.

use std::ffi::{c_int, c_ulong, c_void};

use super::drm::{Handle, gpu_of, or_negative};
use super::own_driver;
use crate::abi::drm as abi;
use crate::buffer::Buffer;
use crate::driver::Driver;
use crate::exports::Import;
use crate::sys::Errno;

/// `amdgpu_bo_handle`.
type Object = usize;

/// `amdgpu_bo_import_result`: the object and its size.
type Imported = [u64; 2];

hidden_definitions! {
    amdgpu_bo_import: unsafe extern "C" fn(Handle, u32, u32, *mut Imported) -> c_int;
    amdgpu_bo_export: unsafe extern "C" fn(Object, u32, *mut u32) -> c_int;
    amdgpu_bo_free: unsafe extern "C" fn(Object) -> c_int;
    amdgpu_bo_va_op: unsafe extern "C" fn(Object, u64, u64, u64, u64, u32) -> c_int;
    amdgpu_bo_cpu_map: unsafe extern "C" fn(Object, *mut c_void) -> c_int;
    amdgpu_bo_query_info: unsafe extern "C" fn(Object, *mut c_void) -> c_int;
    amdgpu_bo_set_metadata: unsafe extern "C" fn(Object, *mut c_void) -> c_int;
    drmCommandWriteRead: unsafe extern "C" fn(c_int, c_ulong, *mut c_void, c_ulong) -> c_int;
}

fn ours(object: Object) -> Option<(&'static Driver, Import)> {
    let driver = own_driver()?;
    Some((driver, driver.exports.imported(object)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_import(
    device: Handle,
    kind: u32,
    descriptor: u32,
    result: *mut Imported,
) -> c_int {
    let Some((driver, gpu)) = own_driver().zip(gpu_of(device)) else {
        // SAFETY: the caller's own arguments.
        return unsafe { next::amdgpu_bo_import()(device, kind, descriptor, result) };
    };
    if kind != abi::HANDLE_DMA_BUF {
        return -libc::EINVAL;
    }
    let handle = driver.exports.handle_behind(descriptor as c_int);
    or_negative(handle.and_then(|handle| {
        let buffer = driver.buffers.get(handle)?;
        let size = buffer.pages.size();
        let object = driver.exports.import(Import {
            gpu: gpu.index,
            handle,
            buffer,
        });
        // SAFETY: the caller passes room for the result.
        unsafe { result.write([object as u64, size]) };
        Ok(0)
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_export(object: Object, kind: u32, result: *mut u32) -> c_int {
    let Some((_, import)) = ours(object) else {
        // SAFETY: the caller's own arguments.
        return unsafe { next::amdgpu_bo_export()(object, kind, result) };
    };
    if kind != abi::HANDLE_KMS {
        return -libc::EINVAL;
    }
    // SAFETY: the caller passes room for the result.
    unsafe { result.write(import.handle as u32) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_free(object: Object) -> c_int {
    let Some((driver, _)) = ours(object) else {
        // SAFETY: the caller's own argument.
        return unsafe { next::amdgpu_bo_free()(object) };
    };
    driver.exports.release(object);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_va_op(
    object: Object,
    offset: u64,
    size: u64,
    address: u64,
    flags: u64,
    operation: u32,
) -> c_int {
    let Some((driver, import)) = ours(object) else {
        // SAFETY: the caller's own arguments.
        return unsafe { next::amdgpu_bo_va_op()(object, offset, size, address, flags, operation) };
    };
    let whole = offset == 0 && size == import.buffer.pages.size();
    // libdrm maps for reading and writing, whatever the flags say.
    let buffer = Buffer {
        address,
        ..import.buffer
    };
    let memory = &driver.gpus[import.gpu].memory;
    or_negative(match operation {
        abi::VA_MAP if whole && address.checked_add(size).is_some() => {
            memory.map(&buffer).map(|()| 0)
        }
        abi::VA_UNMAP => {
            memory.unmap(&buffer);
            Ok(0)
        }
        _ => Err(Errno::INVAL),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmCommandWriteRead(
    descriptor: c_int,
    command: c_ulong,
    data: *mut c_void,
    size: c_ulong,
) -> c_int {
    if own_driver()
        .and_then(|driver| driver.gpu_behind(descriptor))
        .is_none()
    {
        // SAFETY: the caller's own arguments.
        return unsafe { next::drmCommandWriteRead()(descriptor, command, data, size) };
    }
    if command != abi::GEM_MMAP || size != 8 {
        return -libc::EINVAL;
    }
    // SAFETY: the caller passes eight bytes, which start with a handle and take the offset for `mmap`.
    unsafe { *data.cast() = Driver::mapping_offset((*data.cast::<u32>()).into()) };
    0
}

/// Defines functions that fail for our objects, on which the real ones would crash. Only sharing
/// between processes needs them.
macro_rules! refuse {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(object: Object, argument: *mut c_void) -> c_int {
            // SAFETY: the caller's own arguments.
            ours(object).map_or_else(|| unsafe { next::$name()(object, argument) }, |_| -libc::ENOSYS)
        }
    )*};
}

refuse!(
    amdgpu_bo_cpu_map,
    amdgpu_bo_query_info,
    amdgpu_bo_set_metadata
);
