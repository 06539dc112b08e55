//! One function's data record.

use crate::Version;
use crate::formats::LARGEST_RECORD;
use crate::layout::{Field, Layout};
use byteorder::{ByteOrder, LittleEndian};
use md5::{Digest, Md5};

/// How records and coverage mappings refer to a function: by the first 8 bytes of the MD5 of its name.
pub fn name_ref(name: &str) -> u64 {
    LittleEndian::read_u64(&Md5::digest(name))
}

/// A record as it lies in memory. Each pointer is its target's address less the record's own,
/// wrapping, or 0 if there is no such target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// See [`name_ref`].
    pub name_ref: u64,
    pub hash: u64,
    pub counter_pointer: u64,
    pub uniform_counter_pointer: u64,
    pub bitmap_pointer: u64,
    pub counter_count: u32,
    pub value_sites: [u16; 3],
    pub wave_size: u16,
    pub bitmap_size: u32,
}

impl Record {
    /// The `record_size` bytes of that version, without the fields that it lacks. Addresses of the
    /// function and of its values mean nothing in a file, and are left zero.
    pub fn encode(&self, version: Version) -> Vec<u8> {
        self.write(version.layout())[..version.record_size()].to_vec()
    }

    fn write(&self, layout: &Layout) -> [u8; LARGEST_RECORD] {
        let mut record = [0; LARGEST_RECORD];
        let sites = (self.value_sites.iter().rev()).fold(0, |all, &one| all << 16 | u64::from(one));
        for (field, value) in [
            (Field::NameRef, self.name_ref),
            (Field::Hash, self.hash),
            (Field::CounterPointer, self.counter_pointer),
            (Field::UniformCounterPointer, self.uniform_counter_pointer),
            (Field::BitmapPointer, self.bitmap_pointer),
            (Field::CounterCount, self.counter_count.into()),
            (Field::ValueSites, sites),
            (Field::WaveSize, self.wave_size.into()),
            (Field::BitmapSize, self.bitmap_size.into()),
        ] {
            layout.write(&mut record, field, value);
        }
        record
    }
}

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
    /// See [`name_ref`].
    pub name_ref: u64,
    pub hash: u64,
    pub counter_count: u32,
    /// 0 until the function has run, and always before version 11.
    pub wave_size: u16,
    pub(crate) counters_offset: u64,
    pub(crate) uniform_offset: Option<u64>,
    pub(crate) bitmap_offset: u64,
    pub(crate) bitmap_size: u32,
    pub(crate) value_sites: [u16; 3],
}

impl Function {
    pub(crate) fn read(record: &[u8], index: usize, version: Version, deltas: Deltas) -> Self {
        let layout = version.layout();
        let read = |field| layout.read(record, field);
        let position = (index * record.len()) as u64;
        let offset = |field, delta| read(field).wrapping_add(position).wrapping_sub(delta);
        let bitmap_size = deltas.bitmap.map_or(0, |_| read(Field::BitmapSize) as u32);
        let bitmap_delta = deltas.bitmap.filter(|_| bitmap_size > 0);
        let sites = read(Field::ValueSites);
        Self {
            name_ref: read(Field::NameRef),
            hash: read(Field::Hash),
            counters_offset: offset(Field::CounterPointer, deltas.counters),
            uniform_offset: (deltas.uniform_counters)
                .map(|delta| offset(Field::UniformCounterPointer, delta)),
            bitmap_offset: bitmap_delta.map_or(0, |delta| offset(Field::BitmapPointer, delta)),
            bitmap_size,
            counter_count: read(Field::CounterCount) as u32,
            value_sites: [0, 16, 32].map(|shift| (sites >> shift) as u16),
            wave_size: read(Field::WaveSize) as u16,
        }
    }

    /// The record for position `index`, in the first `record_size` bytes.
    pub(crate) fn write(
        &self,
        index: usize,
        version: Version,
        deltas: Deltas,
    ) -> [u8; LARGEST_RECORD] {
        let position = (index * version.record_size()) as u64;
        let pointer = |offset: u64, delta: u64| (delta + offset).wrapping_sub(position);
        let uniform = self.uniform_offset.zip(deltas.uniform_counters);
        let bitmap_delta = deltas.bitmap.filter(|_| self.bitmap_size > 0);
        let record = Record {
            name_ref: self.name_ref,
            hash: self.hash,
            counter_pointer: pointer(self.counters_offset, deltas.counters),
            uniform_counter_pointer: uniform.map_or(0, |(offset, delta)| pointer(offset, delta)),
            bitmap_pointer: bitmap_delta.map_or(0, |delta| pointer(self.bitmap_offset, delta)),
            counter_count: self.counter_count,
            value_sites: self.value_sites,
            wave_size: self.wave_size,
            bitmap_size: self.bitmap_size,
        };
        record.write(version.layout())
    }
}
