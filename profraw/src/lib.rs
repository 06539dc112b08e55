//! LLVM's raw profile format, versions 9 to 11. Bytes in, bytes out.

mod convert;
mod decode;
mod encode;
mod error;
mod formats;
mod header;
mod layout;
mod merge;
mod record;
mod relocate;
mod version;

pub use decode::decode;
pub use error::Error;
pub use layout::Field;
pub use record::{Function, Record, name_ref};
pub use relocate::{Section, Sections, counters_of_each_function};
pub use version::{Instrumentation, Version};

use std::borrow::Cow;

/// One profile, laid out as in a file. Every record points inside the sections. Profiles of values
/// are not kept, since no device makes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile<'a> {
    version: Version,
    build_ids: Vec<Vec<u8>>,
    records: Cow<'a, [u8]>,
    counters: Cow<'a, [u8]>,
    bitmap: Cow<'a, [u8]>,
    uniform_counters: Cow<'a, [u8]>,
    names: Cow<'a, [u8]>,
}

/// The parts of a profile that change as a program runs.
pub struct Values<'a> {
    pub counters: &'a mut [u8],
    pub bitmap: &'a mut [u8],
    pub uniform_counters: &'a mut [u8],
}

impl Profile<'_> {
    pub fn version(&self) -> Version {
        self.version
    }

    pub fn build_ids(&self) -> &[Vec<u8>] {
        &self.build_ids
    }

    pub fn set_build_ids(&mut self, build_ids: Vec<Vec<u8>>) {
        self.build_ids = build_ids;
    }

    /// Whether it has counters alone, as under profile correlation: the binary holds its records.
    pub fn lacks_records(&self) -> bool {
        self.records.is_empty() && !self.counters.is_empty()
    }

    /// The names section: chunks of names, each perhaps compressed.
    pub fn names(&self) -> &[u8] {
        &self.names
    }

    pub fn append_names(&mut self, chunk: &[u8]) {
        self.names.to_mut().extend(chunk);
    }

    /// Drops each record whose place is false in `kept`.
    pub fn retain_functions(&mut self, kept: &[bool]) {
        assert_eq!(kept.len(), self.functions().len());
        self.rewrite_records(self.deltas(), kept);
    }

    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function> {
        let (version, deltas) = (self.version, self.deltas());
        let records = self.records.chunks_exact(version.record_size());
        (records.enumerate())
            .map(move |(index, record)| Function::read(record, index, version, deltas))
    }

    /// A function's counts. A single-byte counter reads as 1 if it was reached.
    pub fn counts(&self, function: &Function) -> Vec<u64> {
        let counters = &self.counters[function.counters_offset as usize..];
        let length = function.counter_count as usize;
        match self.version.has_byte_counters() {
            true => (counters[..length].iter())
                .map(|&byte| u64::from(byte == 0))
                .collect(),
            false => words(counters, length),
        }
    }

    /// The part of each count that whole waves made, where the profile has that.
    pub fn uniform_counts(&self, function: &Function) -> Option<Vec<u64>> {
        let counters = &self.uniform_counters[function.uniform_offset? as usize..];
        Some(words(counters, function.counter_count as usize))
    }

    /// A function's MC/DC bitmap.
    pub fn bitmap(&self, function: &Function) -> &[u8] {
        &self.bitmap[function.bitmap_offset as usize..][..function.bitmap_size as usize]
    }

    pub fn values_mut(&mut self) -> Values<'_> {
        Values {
            counters: self.counters.to_mut(),
            bitmap: self.bitmap.to_mut(),
            uniform_counters: self.uniform_counters.to_mut(),
        }
    }
}

fn words(bytes: &[u8], count: usize) -> Vec<u64> {
    let words = bytes.as_chunks().0[..count].iter();
    words.map(|&word| u64::from_le_bytes(word)).collect()
}

/// The zero bytes that bring `size` to a multiple of 8.
fn padding(size: usize) -> usize {
    size.wrapping_neg() % 8
}
