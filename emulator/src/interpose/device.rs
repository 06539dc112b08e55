//! `ioctl` and `mmap` on the device nodes.

use std::ffi::{c_int, c_ulong, c_void};

use super::{any_driver, or_errno};
use crate::abi::kfd::IOCTL_BASE;
use crate::driver::Driver;
use crate::kfd::{self, Caller};
use crate::sys::{Errno, Placement};

hidden_definitions! {
    ioctl: unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int;
}

/// The driver, if `descriptor` is one of its nodes. Like the real one, it refuses a forked child.
fn driver_behind(descriptor: c_int) -> Option<Result<&'static Driver, Errno>> {
    let driver = any_driver().filter(|driver| driver.is_behind(descriptor))?;
    Some(if driver.is_inherited() {
        Err(Errno::BADF)
    } else {
        Ok(driver)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, base, ..] = request.to_le_bytes();
    if base == IOCTL_BASE
        && let Some(driver) = driver_behind(descriptor)
    {
        // SAFETY: the request states the size of its argument, and the caller passes such a one.
        let caller = unsafe { Caller::new(argument, (request >> 16 & 0x3fff) as usize) };
        let result = driver.and_then(|driver| kfd::ioctl(driver, number, &caller));
        return or_errno(result.map(|()| 0), -1);
    }
    // SAFETY: the caller's own arguments.
    unsafe { next::ioctl()(descriptor, request, argument) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap(
    address: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> *mut c_void {
    if flags & libc::MAP_ANONYMOUS == 0
        && let Some(driver) = driver_behind(descriptor)
    {
        let fixed_address = (flags & libc::MAP_FIXED != 0).then_some(address);
        // SAFETY: MAP_FIXED asks for what is there to be replaced.
        let placement = unsafe { Placement::new(fixed_address, size, protection) };
        let result = driver.and_then(|driver| driver.map_for_cpu(offset as u64, placement));
        return or_errno(result, libc::MAP_FAILED);
    }
    // Any other mapping goes straight to the kernel. Finding libc's `mmap` may allocate, and allocators call this.
    let [protection, flags, descriptor] = [protection, flags, descriptor].map(i64::from);
    // SAFETY: the caller's own arguments.
    unsafe {
        libc::syscall(
            libc::SYS_mmap,
            address,
            size,
            protection,
            flags,
            descriptor,
            offset,
        ) as *mut c_void
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn mmap64(
    address: *mut c_void,
    size: usize,
    protection: c_int,
    flags: c_int,
    descriptor: c_int,
    offset: i64,
) -> *mut c_void {
    // SAFETY: the caller's own arguments.
    unsafe { mmap(address, size, protection, flags, descriptor, offset) }
}
