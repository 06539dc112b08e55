//! Shared virtual memory (SVM): the program's own pages, which GPUs reach at the CPU's addresses.
//!
//! ROCm uses it for managed and registered memory. Pages never move to a GPU here, so most
//! attributes are only kept for the program to read back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, RwLock};

use gpu_pgo_emulator_settings::MAX_GPUS;

use crate::abi::kfd as abi;
use crate::buffer::{Buffer, Home, PAGE_BYTES};
use crate::sys::{self, Pages};

/// What the program has said about a range, in the driver's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attributes {
    pub preferred_location: u32,
    pub prefetch_location: u32,
    pub access: [u32; MAX_GPUS],
    pub flags: u32,
    pub granularity: u32,
}

#[derive(Default)]
pub struct SharedMemory {
    /// The end and the attributes of each range, by its start. Ranges never overlap.
    ranges: RwLock<BTreeMap<u64, (u64, Attributes)>>,
    /// GPUs retry after a page fault, so they reach even pages that the program never named.
    pub xnack: AtomicBool,
    /// Changes whenever a GPU may have lost access.
    pub generation: AtomicU64,
}

impl SharedMemory {
    pub fn defaults(&self) -> Attributes {
        let xnack = self.xnack.load(Ordering::Relaxed);
        Attributes {
            preferred_location: abi::SVM_LOCATION_UNDEFINED,
            prefetch_location: abi::SVM_LOCATION_UNDEFINED,
            access: [if xnack {
                abi::SVM_ACCESS
            } else {
                abi::SVM_NO_ACCESS
            }; _],
            flags: abi::SVM_FLAG_HOST_ACCESS | abi::SVM_FLAG_COHERENT,
            granularity: 9,
        }
    }

    /// The parts of `range` that each have one set of attributes, in order and with no gaps.
    pub fn parts(&self, range: Range<u64>) -> Vec<(Range<u64>, Attributes)> {
        self.parts_in(&self.ranges.read().unwrap(), range)
    }

    fn parts_in(
        &self,
        ranges: &BTreeMap<u64, (u64, Attributes)>,
        range: Range<u64>,
    ) -> Vec<(Range<u64>, Attributes)> {
        let mut parts = Vec::new();
        let mut start = range.start;
        while start < range.end {
            let (part, attributes) = around(ranges, start);
            let end = part.end.min(range.end);
            parts.push((start..end, attributes.unwrap_or(self.defaults())));
            start = end;
        }
        parts
    }

    pub fn change(&self, range: Range<u64>, change: impl Fn(&mut Attributes)) {
        let mut ranges = self.ranges.write().unwrap();
        let parts = self.parts_in(&ranges, range.clone());
        cut_out(&mut ranges, range);
        for (part, mut attributes) in parts {
            change(&mut attributes);
            ranges.insert(part.start, (part.end, attributes));
        }
        self.generation.fetch_add(1, Ordering::Release);
    }

    pub fn forget(&self, range: Range<u64>) {
        if cut_out(&mut self.ranges.write().unwrap(), range) {
            self.generation.fetch_add(1, Ordering::Release);
        }
    }

    /// The pages around `address` and within `bounds` that a GPU may reach.
    pub fn buffer_at(&self, gpu: usize, address: u64, bounds: Range<u64>) -> Option<Buffer> {
        let (range, named) = around(&self.ranges.read().unwrap(), address);
        let attributes = named.unwrap_or(self.defaults());
        if attributes.access[gpu] == abi::SVM_NO_ACCESS {
            return None;
        }
        let mut range = overlap(range, bounds);
        let mut writable = attributes.flags & abi::SVM_FLAG_GPU_RO == 0;
        if named.is_none() {
            let mapping = sys::mappings().find(|mapping| mapping.range.contains(&address));
            let mapping = mapping.filter(|mapping| mapping.readable)?;
            (range, writable) = (overlap(range, mapping.range), mapping.writable);
        }
        // The program may have unmapped a part of the range, of which only a real driver is told.
        // Then just the page of `address` is offered.
        let page = address - address % PAGE_BYTES;
        [range, page..page + PAGE_BYTES]
            .into_iter()
            .find_map(|range| {
                Some(Buffer {
                    address: range.start,
                    pages: Arc::new(Pages::of_program(range.start, range.end - range.start).ok()?),
                    home: Home::System,
                    writable,
                })
            })
    }
}

fn overlap(a: Range<u64>, b: Range<u64>) -> Range<u64> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// The range that holds `address`, or else the gap that does.
fn around(
    ranges: &BTreeMap<u64, (u64, Attributes)>,
    address: u64,
) -> (Range<u64>, Option<Attributes>) {
    match ranges.range(..=address).next_back() {
        Some((&start, &(end, attributes))) if address < end => (start..end, Some(attributes)),
        below => {
            let above = ranges.range(address..).next();
            let start = below.map_or(0, |(_, &(end, _))| end);
            (start..above.map_or(u64::MAX, |(&start, _)| start), None)
        }
    }
}

/// Returns whether there was anything to remove.
fn cut_out(ranges: &mut BTreeMap<u64, (u64, Attributes)>, cut: Range<u64>) -> bool {
    let mut found = false;
    while let Some((&start, &(end, attributes))) = ranges.range(..cut.end).next_back()
        && end > cut.start
    {
        ranges.remove(&start);
        for rest in [start..cut.start, cut.end..end] {
            if !rest.is_empty() {
                ranges.insert(rest.start, (rest.end, attributes));
            }
        }
        found = true;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_splits_the_ranges_that_it_overlaps() {
        let memory = SharedMemory::default();
        memory.change(10..30, |attributes| attributes.granularity = 1);
        memory.change(20..40, |attributes| attributes.granularity += 1);
        memory.forget(12..15);
        let parts = memory.parts(5..50).into_iter();
        let found: Vec<_> = parts
            .map(|(range, attributes)| (range, attributes.granularity))
            .collect();
        assert_eq!(
            found,
            [
                (5..10, 9),
                (10..12, 1),
                (12..15, 9),
                (15..20, 1),
                (20..30, 2),
                (30..40, 10),
                (40..50, 9)
            ]
        );
    }
}
