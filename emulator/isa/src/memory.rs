//! The GPU's view of memory, and the only place that touches it through pointers.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use crate::Cause;

/// Flat addresses from here, for 4 GiB, reach the workgroup's LDS.
pub const LDS_APERTURE: u64 = 1 << 48;
/// Flat addresses from here, for 4 GiB, reach the lane's private memory.
pub const SCRATCH_APERTURE: u64 = 2 << 48;

/// One GPU's address space.
pub trait DeviceMemory {
    /// The mapping that holds `address`, if this GPU has one.
    fn region(&self, address: u64) -> Option<Region>;

    /// A number that changes whenever a mapping goes away. Running kernels then forget their regions.
    fn generation(&self) -> u64;
}

/// A run of device addresses, and the host memory behind it.
#[derive(Clone)]
pub struct Region {
    start: u64,
    size: u64,
    host: *mut u8,
    writable: bool,
    _owner: Option<Arc<dyn Send + Sync>>,
}

impl Region {
    /// # Safety
    /// `host` must be valid for `size` bytes (for writes too, if `writable`) while `owner` lives,
    /// and equal to `start` modulo 16.
    pub unsafe fn new(
        start: u64,
        size: u64,
        host: *mut u8,
        writable: bool,
        owner: Option<Arc<dyn Send + Sync>>,
    ) -> Self {
        Self {
            start,
            size,
            host,
            writable,
            _owner: owner,
        }
    }

    const EMPTY: Self = Self {
        start: 0,
        size: 0,
        host: std::ptr::null_mut(),
        writable: false,
        _owner: None,
    };

    #[inline(always)]
    fn locate(&self, address: u64, length: usize, write: bool) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        let inside = offset < self.size && length as u64 <= self.size - offset;
        (inside && (self.writable || !write)).then(|| self.host.wrapping_add(offset as usize))
    }
}

/// Checked access to device memory, which remembers the regions that it used last.
///
/// Other queues and the CPU use the same bytes at the same time, so no reference to them is ever made.
pub struct Global<'a> {
    memory: &'a dyn DeviceMemory,
    generation: u64,
    current: Region,
    recent: Vec<Region>,
}

impl<'a> Global<'a> {
    const REMEMBERED: usize = 16;

    pub fn new(memory: &'a dyn DeviceMemory) -> Self {
        Self {
            memory,
            generation: memory.generation(),
            current: Region::EMPTY,
            recent: Vec::new(),
        }
    }

    /// Notices mappings that went away.
    pub fn refresh(&mut self) {
        if self.memory.generation() != self.generation {
            *self = Self::new(self.memory);
        }
    }

    /// A pointer to `length` bytes that stays valid until the next call.
    #[inline(always)]
    fn locate(&mut self, address: u64, length: usize, write: bool) -> Option<*mut u8> {
        self.current.locate(address, length, write).or_else(|| {
            self.switch_to(address)?;
            self.current.locate(address, length, write)
        })
    }

    #[cold]
    fn switch_to(&mut self, address: u64) -> Option<()> {
        let known = self
            .recent
            .iter()
            .rposition(|region| region.locate(address, 1, false).is_some());
        let index = match known {
            Some(index) => index,
            None => {
                let region = self.memory.region(address)?;
                if self.recent.len() == Self::REMEMBERED {
                    self.recent.remove(0);
                }
                self.recent.push(region);
                self.recent.len() - 1
            }
        };
        std::mem::swap(&mut self.current, &mut self.recent[index]);
        Some(())
    }

    #[inline(always)]
    pub fn read<T: Plain, const COUNT: usize>(
        &mut self,
        address: u64,
    ) -> Result<[T; COUNT], Cause> {
        let Some(source) = self.locate(address, size_of::<[T; COUNT]>(), false) else {
            return self.read_across_regions(address);
        };
        // SAFETY: a live region holds these bytes, and any bytes make a `Plain` value.
        Ok(unsafe { source.cast::<[T; COUNT]>().read_unaligned() })
    }

    #[cold]
    fn read_across_regions<T: Plain, const COUNT: usize>(
        &mut self,
        address: u64,
    ) -> Result<[T; COUNT], Cause> {
        let mut value = [T::default(); COUNT];
        for offset in 0..size_of_val(&value) {
            let address = address.wrapping_add(offset as u64);
            let source = self.locate(address, 1, false).ok_or(Cause::BadAddress {
                address,
                write: false,
            })?;
            // SAFETY: a live region holds the byte, `offset` is within `value`, and any bytes make a `Plain` value.
            unsafe {
                value
                    .as_mut_ptr()
                    .cast::<u8>()
                    .add(offset)
                    .write(source.read())
            };
        }
        Ok(value)
    }

    #[inline(always)]
    pub fn write<T: Plain, const COUNT: usize>(
        &mut self,
        address: u64,
        value: [T; COUNT],
    ) -> Result<(), Cause> {
        let Some(target) = self.locate(address, size_of_val(&value), true) else {
            return self.write_across_regions(address, &value);
        };
        // SAFETY: a live, writable region holds these bytes.
        unsafe { target.cast::<[T; COUNT]>().write_unaligned(value) };
        Ok(())
    }

    #[cold]
    fn write_across_regions<T: Plain>(&mut self, address: u64, value: &[T]) -> Result<(), Cause> {
        for offset in 0..size_of_val(value) {
            let address = address.wrapping_add(offset as u64);
            let target = self.locate(address, 1, true).ok_or(Cause::BadAddress {
                address,
                write: true,
            })?;
            // SAFETY: a live, writable region holds the byte, and `offset` is within `value`, which has no padding.
            unsafe { target.write(value.as_ptr().cast::<u8>().add(offset).read()) };
        }
        Ok(())
    }

    /// Replaces four or eight bytes atomically. `change` runs again whenever another thread came between.
    #[inline(always)]
    pub fn update(
        &mut self,
        address: u64,
        wide: bool,
        mut change: impl FnMut(u64) -> u64,
    ) -> Result<(), Cause> {
        let length = if wide { 8 } else { 4 };
        let target = self
            .locate(address, length, true)
            .ok_or(Cause::BadAddress {
                address,
                write: true,
            })?;
        if !target.addr().is_multiple_of(length) {
            return Err(Cause::MisalignedAtomic { address });
        }
        if wide {
            // SAFETY: a live, writable region holds these bytes, and they are aligned.
            unsafe { AtomicU64::from_ptr(target.cast()) }.update(SeqCst, SeqCst, change);
        } else {
            // SAFETY: as above.
            unsafe { AtomicU32::from_ptr(target.cast()) }
                .update(SeqCst, SeqCst, |old| change(old.into()) as u32);
        }
        Ok(())
    }
}

/// An integer type. Only this module can name more of them.
pub trait Plain: Copy + Default + sealed::Sealed {}

impl<T: Copy + Default + sealed::Sealed> Plain for T {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u8 {}
    impl Sealed for u16 {}
    impl Sealed for u32 {}
    impl Sealed for u64 {}
}
