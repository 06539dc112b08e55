//! The host memory behind GPU buffers. The program uses it at the same time, so it is never borrowed
//! as a slice.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use gpu_pgo_isa::Region;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, MremapFlags, MsyncFlags, ProtFlags};

use super::Errno;

/// A mapping: either our own, which ends with this, or the program's.
pub struct Pages {
    address: usize,
    size: u64,
    owned: bool,
}

impl Pages {
    /// Zeroed pages at an address that the program does not know.
    pub fn allocate(size: u64) -> Result<Self, Errno> {
        let flags = MapFlags::SHARED | MapFlags::NORESERVE;
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let address =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), size as usize, protection, flags) }?;
        for advice in [Advice::LinuxDontFork, Advice::LinuxDontDump] {
            // SAFETY: the range is the new mapping.
            let _ = unsafe { mm::madvise(address, size as usize, advice) };
        }
        Ok(Self {
            address: address as usize,
            size,
            owned: true,
        })
    }

    /// The program's own pages. The driver's interface has it keep them mapped while a GPU uses them.
    pub fn of_program(address: u64, size: u64) -> Result<Self, Errno> {
        // SAFETY: this only asks whether the range is aligned and mapped.
        unsafe { mm::msync(address as *mut c_void, size as usize, MsyncFlags::ASYNC) }
            .map_err(|_| Errno::FAULT)?;
        Ok(Self {
            address: address as usize,
            size,
            owned: false,
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Maps the same pages a second time, for the program.
    pub fn share(&self, placement: Placement) -> Result<*mut c_void, Errno> {
        let Placement {
            fixed_address,
            size,
            protection,
        } = placement;
        if !self.owned || size as u64 > self.size {
            return Err(Errno::INVAL);
        }
        let (ours, flags) = (self.address as *mut c_void, MremapFlags::MAYMOVE);
        // SAFETY: an old size of zero leaves our mapping in place, and `placement` may be replaced.
        unsafe {
            let address = match fixed_address {
                Some(target) => mm::mremap_fixed(ours, 0, size, flags, target),
                None => mm::mremap(ours, 0, size, flags),
            }?;
            mm::mprotect(address, size, protection)?;
            Ok(address)
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the mapping is ours, and every span of it is gone.
            let _ = unsafe { mm::munmap(self.address as *mut c_void, self.size as usize) };
        }
    }
}

/// Where and how the program asked `mmap` for a mapping.
#[derive(Clone, Copy)]
pub struct Placement {
    fixed_address: Option<*mut c_void>,
    size: usize,
    protection: MprotectFlags,
}

impl Placement {
    /// # Safety
    /// Whatever is mapped at a fixed address must be free to be replaced.
    pub unsafe fn new(fixed_address: Option<*mut c_void>, size: usize, protection: c_int) -> Self {
        Self {
            fixed_address,
            size,
            protection: MprotectFlags::from_bits_retain(protection as u32),
        }
    }

    pub fn is_accessible(&self) -> bool {
        !self.protection.is_empty()
    }
}

/// A part of some pages, which it keeps alive. Its methods panic on an offset outside it.
#[derive(Clone)]
pub struct Span {
    pages: Arc<Pages>,
    start: u64,
    size: u64,
}

impl Span {
    pub fn new(pages: Arc<Pages>, start: u64, size: u64) -> Option<Self> {
        (start.checked_add(size)? <= pages.size).then_some(Self { pages, start, size })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    fn pointer<T>(&self, offset: u64, count: u64) -> *mut T {
        assert!(offset + count * size_of::<T>() as u64 <= self.size);
        let pointer = (self.pages.address + (self.start + offset) as usize) as *mut T;
        assert!(pointer.is_aligned());
        pointer
    }

    pub fn u32(&self, offset: u64) -> &AtomicU32 {
        // SAFETY: the pointer is aligned, and inside pages that outlive the borrow.
        unsafe { AtomicU32::from_ptr(self.pointer(offset, 1)) }
    }

    pub fn u64(&self, offset: u64) -> &AtomicU64 {
        // SAFETY: the pointer is aligned, and inside pages that outlive the borrow.
        unsafe { AtomicU64::from_ptr(self.pointer(offset, 1)) }
    }

    pub fn copy_from(&self, source: &Self, size: u64) {
        // SAFETY: both ranges are inside live pages, and may overlap.
        unsafe {
            ptr::copy::<u8>(
                source.pointer(0, size),
                self.pointer(0, size),
                size as usize,
            )
        };
    }

    /// The span as the interpreter sees it, at the page-aligned device address `address`.
    pub fn into_region(self, address: u64, writable: bool) -> Region {
        let host = self.pointer::<u8>(0, self.size);
        assert_eq!(host as u64 % 16, address % 16);
        // SAFETY: the region owns the pages that hold its range.
        unsafe { Region::new(address, self.size, host, writable, Some(self.pages)) }
    }
}
