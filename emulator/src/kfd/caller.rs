//! The memory of the thread that called `ioctl`.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::slice;

use crate::abi::Plain;
use crate::sys::Errno;

/// A call of the driver in progress.
pub struct Caller {
    argument: *mut c_void,
    argument_size: usize,
}

impl Caller {
    /// # Safety
    /// `argument` must be null or valid for `argument_size` bytes, and each pointer in it must be as
    /// `linux/kfd_ioctl.h` describes it.
    pub unsafe fn new(argument: *mut c_void, argument_size: usize) -> Self {
        Self {
            argument,
            argument_size,
        }
    }

    /// Lets `handler` read and write the argument. It starts with a `T`, and a later header may have made it longer.
    pub fn with<T: Plain>(
        &self,
        handler: impl FnOnce(&mut T) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        if self.argument_size < size_of::<T>() {
            return Err(Errno::INVAL);
        }
        self.with_array(self.argument as u64, 1, |argument| {
            handler(&mut argument[0])
        })
    }

    /// Lets `handler` read and write an array to which the argument points.
    pub fn with_array<T: Plain>(
        &self,
        address: u64,
        count: u32,
        handler: impl FnOnce(&mut [T]) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let pointer = address as *mut T;
        if pointer.is_null() || !pointer.is_aligned() {
            return Err(Errno::FAULT);
        }
        // SAFETY: `new` requires a valid array, and any bytes are a `T`.
        handler(unsafe { slice::from_raw_parts_mut(pointer, count as usize) })
    }

    pub fn address(&self) -> u64 {
        self.argument as u64
    }
}
