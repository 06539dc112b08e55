//! Where each field of a function's data record lies, in each version.

/// A field of a record. Pointers are relative to the record's own address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    NameRef,
    Hash,
    CounterPointer,
    UniformCounterPointer,
    BitmapPointer,
    FunctionPointer,
    ValuesPointer,
    CounterCount,
    /// An array of u16, one for each kind of value.
    ValueSites,
    WaveSize,
    BitmapSize,
}

use Field::*;

pub(crate) const WITH_UNIFORM_COUNTERS: &[Field] = &[
    NameRef,
    Hash,
    CounterPointer,
    UniformCounterPointer,
    BitmapPointer,
    FunctionPointer,
    ValuesPointer,
    CounterCount,
    ValueSites,
    WaveSize,
    BitmapSize,
];

pub(crate) const WITHOUT_UNIFORM_COUNTERS: &[Field] = &[
    NameRef,
    Hash,
    CounterPointer,
    BitmapPointer,
    FunctionPointer,
    ValuesPointer,
    CounterCount,
    ValueSites,
    BitmapSize,
];

pub(crate) struct Layout {
    pub fields: &'static [Field],
    pub value_kinds: usize,
    pub size: usize,
    /// The offset and size of each field. One that the version lacks has 0 for both.
    places: [(usize, usize); WITH_UNIFORM_COUNTERS.len()],
}

impl Layout {
    /// Lays the fields out as C does.
    pub const fn of(fields: &'static [Field], value_kinds: usize) -> Self {
        let mut places = [(0, 0); WITH_UNIFORM_COUNTERS.len()];
        let (mut index, mut end) = (0, 0usize);
        while index < fields.len() {
            let (alignment, size) = match fields[index] {
                CounterCount | BitmapSize => (4, 4),
                ValueSites => (2, 2 * value_kinds),
                WaveSize => (2, 2),
                _ => (8, 8),
            };
            let offset = end.next_multiple_of(alignment);
            places[fields[index] as usize] = (offset, size);
            (index, end) = (index + 1, offset + size);
        }
        Self {
            fields,
            value_kinds,
            size: end.next_multiple_of(8),
            places,
        }
    }

    /// A field that the version lacks reads as 0.
    #[inline(always)]
    pub fn read(&self, record: &[u8], field: Field) -> u64 {
        let (offset, size) = self.places[field as usize];
        // One load of the word that ends with the field is quicker than a copy of its own size.
        let word = record[..offset + size].last_chunk();
        word.map_or(0, |&word| u64::from_le_bytes(word) >> (64 - 8 * size))
    }

    /// Fills in a field that is zero. One that the version lacks is left out.
    #[inline(always)]
    pub fn write(&self, record: &mut [u8], field: Field, value: u64) {
        let (offset, size) = self.places[field as usize];
        if let Some(word) = record[..offset + size].last_chunk_mut() {
            *word = (u64::from_le_bytes(*word) | value << (64 - 8 * size)).to_le_bytes();
        }
    }
}
