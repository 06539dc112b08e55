//! Buffers, and the address space of each GPU. Every access by a GPU goes through its address space.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use gpu_pgo_chips::VRAM_BYTES;
use gpu_pgo_isa::{DeviceMemory, Region};

use crate::shared_memory::SharedMemory;
use crate::sys::{Errno, Pages, Placement, Span};

pub const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Vram { gpu: usize, visible_to_cpu: bool },
    System,
}

#[derive(Clone)]
pub struct Buffer {
    /// The same in the address space of every GPU that maps it.
    pub address: u64,
    pub pages: Arc<Pages>,
    pub home: Home,
    pub writable: bool,
}

impl Buffer {
    fn end(&self) -> u64 {
        self.address + self.pages.size()
    }
}

/// The buffers of a process, by handle.
#[derive(Default)]
pub struct Buffers(Mutex<BufferTable>);

#[derive(Default)]
struct BufferTable {
    by_handle: BTreeMap<u64, Buffer>,
    last_handle: u64,
    vram_in_use: BTreeMap<usize, u64>,
}

impl Buffers {
    pub fn insert(&self, buffer: Buffer) -> Result<u64, Errno> {
        let mut table = self.0.lock().unwrap();
        if let Home::Vram { gpu, .. } = buffer.home {
            let in_use = table.vram_in_use.entry(gpu).or_default();
            if buffer.pages.size() > VRAM_BYTES - *in_use {
                return Err(Errno::NOMEM);
            }
            *in_use += buffer.pages.size();
        }
        table.last_handle += 1;
        let handle = table.last_handle;
        table.by_handle.insert(handle, buffer);
        Ok(handle)
    }

    pub fn remove(&self, handle: u64) -> Result<Buffer, Errno> {
        let mut table = self.0.lock().unwrap();
        let buffer = table.by_handle.remove(&handle).ok_or(Errno::INVAL)?;
        if let Home::Vram { gpu, .. } = buffer.home {
            *table.vram_in_use.entry(gpu).or_default() -= buffer.pages.size();
        }
        Ok(buffer)
    }

    pub fn get(&self, handle: u64) -> Result<Buffer, Errno> {
        let table = self.0.lock().unwrap();
        table.by_handle.get(&handle).cloned().ok_or(Errno::INVAL)
    }

    pub fn free_vram(&self, gpu: usize) -> u64 {
        VRAM_BYTES - self.0.lock().unwrap().vram_in_use.get(&gpu).unwrap_or(&0)
    }

    pub fn map_for_cpu(&self, handle: u64, placement: Placement) -> Result<*mut c_void, Errno> {
        let buffer = self.get(handle)?;
        let hidden = matches!(
            buffer.home,
            Home::Vram {
                visible_to_cpu: false,
                ..
            }
        );
        if hidden && placement.is_accessible() {
            return Err(Errno::PERM);
        }
        buffer.pages.share(placement)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAddress(pub u64, pub Access);

impl fmt::Display for BadAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(address, access) = *self;
        gpu_pgo_isa::Cause::BadAddress {
            address,
            write: access == Access::Write,
        }
        .fmt(f)
    }
}

#[derive(Default)]
pub struct AddressSpace {
    by_address: RwLock<BTreeMap<u64, Buffer>>,
    generation: AtomicU64,
    gpu: usize,
    shared: Arc<SharedMemory>,
}

impl AddressSpace {
    pub fn new(gpu: usize, shared: Arc<SharedMemory>) -> Self {
        Self {
            gpu,
            shared,
            ..Self::default()
        }
    }

    pub fn has_buffer_in(&self, range: Range<u64>) -> bool {
        let by_address = self.by_address.read().unwrap();
        let below = by_address.range(..range.end).next_back();
        below.is_some_and(|(_, buffer)| buffer.end() > range.start)
    }

    pub fn map(&self, buffer: &Buffer) -> Result<(), Errno> {
        let mut by_address = self.by_address.write().unwrap();
        if let Some((_, below)) = by_address.range(..buffer.end()).next_back()
            && below.end() > buffer.address
            && !Arc::ptr_eq(&below.pages, &buffer.pages)
        {
            return Err(Errno::INVAL);
        }
        by_address.insert(buffer.address, buffer.clone());
        // What the program shared here before, it has unmapped since.
        self.shared.forget(buffer.address..buffer.end());
        Ok(())
    }

    pub fn unmap(&self, buffer: &Buffer) {
        let mut by_address = self.by_address.write().unwrap();
        let mapped = by_address.get(&buffer.address);
        if mapped.is_some_and(|mapped| Arc::ptr_eq(&mapped.pages, &buffer.pages)) {
            by_address.remove(&buffer.address);
            self.generation.fetch_add(1, Ordering::Release);
        }
    }

    pub fn buffer_at(&self, address: u64) -> Option<Buffer> {
        let by_address = self.by_address.read().unwrap();
        let below = by_address.range(..=address).next_back();
        let gap_start = match below {
            Some((_, buffer)) if address < buffer.end() => return Some(buffer.clone()),
            _ => below.map_or(0, |(_, buffer)| buffer.end()),
        };
        let gap_end = by_address
            .range(address..)
            .next()
            .map_or(u64::MAX, |(&start, _)| start);
        self.shared.buffer_at(self.gpu, address, gap_start..gap_end)
    }

    /// The first `size` bytes from `address`, or fewer if its buffer ends before them.
    pub fn up_to(&self, address: u64, size: u64, access: Access) -> Result<Span, BadAddress> {
        self.buffer_at(address)
            .filter(|buffer| buffer.writable || access == Access::Read)
            .and_then(|buffer| {
                let size = size.min(buffer.end() - address);
                Span::new(buffer.pages, address - buffer.address, size)
            })
            .ok_or(BadAddress(address, access))
    }

    /// A structure of `size` bytes. It lies in one buffer, and is aligned for its largest field.
    pub fn structure(&self, address: u64, size: u64, access: Access) -> Result<Span, BadAddress> {
        let span = self.up_to(address, size, access)?;
        if span.size() < size || !address.is_multiple_of(size.min(8)) {
            return Err(BadAddress(address, access));
        }
        Ok(span)
    }

    pub fn copy(&self, destination: u64, source: u64, size: u64) -> Result<(), BadAddress> {
        let mut done = 0;
        while done < size {
            let from = self.up_to(source + done, size - done, Access::Read)?;
            let to = self.up_to(destination + done, from.size(), Access::Write)?;
            to.copy_from(&from, to.size());
            done += to.size();
        }
        Ok(())
    }
}

impl DeviceMemory for AddressSpace {
    fn region(&self, address: u64) -> Option<Region> {
        let buffer = self.buffer_at(address)?;
        let size = buffer.pages.size();
        Some(Span::new(buffer.pages, 0, size)?.into_region(buffer.address, buffer.writable))
    }

    fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire) + self.shared.generation.load(Ordering::Acquire)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn buffer(address: u64, pages: u64, writable: bool) -> Buffer {
        let pages = Arc::new(Pages::allocate(pages * PAGE_BYTES).unwrap());
        Buffer {
            address,
            pages,
            home: Home::System,
            writable,
        }
    }

    fn space_with(buffers: &[Buffer]) -> AddressSpace {
        let space = AddressSpace::default();
        buffers.iter().for_each(|buffer| space.map(buffer).unwrap());
        space
    }

    #[test]
    fn a_copy_crosses_into_the_next_buffer_and_stops_at_a_hole() {
        let space = space_with(&[buffer(0x1000, 1, true), buffer(0x2000, 1, true)]);
        let word = |address| space.structure(address, 4, Access::Write).unwrap();
        word(0x1004).u32(0).store(42, Ordering::Relaxed);
        assert_eq!(space.copy(0x1ffc, 0x1000, 8), Ok(()));
        assert_eq!(word(0x2000).u32(0).load(Ordering::Relaxed), 42);
        assert_eq!(
            space.copy(0x2ffc, 0x1000, 8),
            Err(BadAddress(0x3000, Access::Write))
        );
        assert_eq!(
            space.copy(0x1000, 0xfff, 8),
            Err(BadAddress(0xfff, Access::Read))
        );
    }

    #[test]
    fn a_read_only_buffer_refuses_writes() {
        let space = space_with(&[buffer(0x1000, 1, false), buffer(0x8000, 1, true)]);
        assert_eq!(space.copy(0x8000, 0x1000, 8), Ok(()));
        assert_eq!(
            space.copy(0x1000, 0x8000, 8),
            Err(BadAddress(0x1000, Access::Write))
        );
    }

    #[test]
    fn buffers_never_overlap_and_unmapping_one_leaves_the_others() {
        let (mapped, other) = (buffer(0x2000, 2, true), buffer(0x2000, 1, true));
        let space = space_with(&[mapped.clone(), mapped.clone()]);
        assert_eq!(space.map(&buffer(0x3000, 2, true)), Err(Errno::INVAL));
        space.unmap(&other);
        assert!(space.region(0x3fff).is_some());
        space.unmap(&mapped);
        assert!(space.region(0x3fff).is_none());
        assert_eq!(space.generation(), 1);
    }
}
