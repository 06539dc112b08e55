//! The buffers that one GPU can reach. Every access by that GPU goes through here.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, RwLock};

use gpu_pgo_isa::{DeviceMemory, Region};

use crate::buffer::Buffer;
use crate::shared_memory::SharedMemory;
use crate::sys::{Errno, Span};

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
        // The range was free for the buffer, so any pages that the program once shared there are gone.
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
    use crate::buffer::{Home, PAGE_BYTES};
    use crate::sys::Pages;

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
