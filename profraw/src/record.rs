//! One function's data record.

use crate::Version;
use byteorder::{ByteOrder, LittleEndian as Le};

pub(crate) const LARGEST_RECORD: usize = 72;

/// How far each section lies from the first record. A record's pointers are relative to itself.
#[derive(Clone, Copy)]
pub(crate) struct Deltas {
    pub counters: u64,
    pub bitmap: Option<u64>,
    pub uniform_counters: Option<u64>,
}

/// A record, with its pointers turned into byte offsets inside their sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    /// The first 8 bytes of the MD5 of the function's name.
    pub name_ref: u64,
    pub hash: u64,
    pub counter_count: u32,
    /// 0 until the function has run, and always in version 10.
    pub wave_size: u16,
    pub(crate) counters_offset: u64,
    pub(crate) uniform_offset: Option<u64>,
    pub(crate) bitmap_offset: u64,
    pub(crate) bitmap_size: u32,
    pub(crate) value_sites: [u16; 3],
}

/// Where the fields after `UniformCounterPtr`, which version 10 lacks, begin.
fn tail_offset(version: Version) -> usize {
    version.record_size() - 40
}

impl Function {
    pub(crate) fn read(record: &[u8], index: usize, version: Version, deltas: Deltas) -> Self {
        let position = (index * record.len()) as u64;
        let offset = |pointer: u64, delta| pointer.wrapping_add(position).wrapping_sub(delta);
        let tail = &record[tail_offset(version)..];
        let bitmap_size = deltas.bitmap.map_or(0, |_| Le::read_u32(&tail[36..]));
        let bitmap_delta = deltas.bitmap.filter(|_| bitmap_size > 0);
        Self {
            name_ref: Le::read_u64(record),
            hash: Le::read_u64(&record[8..]),
            counters_offset: offset(Le::read_u64(&record[16..]), deltas.counters),
            uniform_offset: (deltas.uniform_counters)
                .map(|delta| offset(Le::read_u64(&record[24..]), delta)),
            bitmap_offset: bitmap_delta.map_or(0, |delta| offset(Le::read_u64(tail), delta)),
            bitmap_size,
            counter_count: Le::read_u32(&tail[24..]),
            value_sites: [28, 30, 32].map(|field| Le::read_u16(&tail[field..])),
            wave_size: match version.has_uniform_counters() {
                true => Le::read_u16(&tail[34..]),
                false => 0,
            },
        }
    }

    /// The record for position `index`, in the first `record_size` bytes. Addresses of the
    /// function and of its values mean nothing in a file, and are left zero.
    pub(crate) fn write(
        &self,
        index: usize,
        version: Version,
        deltas: Deltas,
    ) -> [u8; LARGEST_RECORD] {
        let position = (index * version.record_size()) as u64;
        let pointer = |offset: u64, delta: u64| (delta + offset).wrapping_sub(position);
        let mut record = [0; LARGEST_RECORD];
        let counters = pointer(self.counters_offset, deltas.counters);
        Le::write_u64_into(&[self.name_ref, self.hash, counters], &mut record[..24]);
        if let Some((offset, delta)) = self.uniform_offset.zip(deltas.uniform_counters) {
            Le::write_u64(&mut record[24..], pointer(offset, delta));
        }
        let tail = &mut record[tail_offset(version)..];
        if let Some(delta) = deltas.bitmap.filter(|_| self.bitmap_size > 0) {
            Le::write_u64(tail, pointer(self.bitmap_offset, delta));
        }
        Le::write_u32(&mut tail[24..], self.counter_count);
        Le::write_u16_into(&self.value_sites, &mut tail[28..34]);
        Le::write_u16(&mut tail[34..], self.wave_size);
        Le::write_u32(&mut tail[36..], self.bitmap_size);
        record
    }
}
