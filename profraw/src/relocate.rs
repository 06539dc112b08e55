//! From sections as they lie in memory to a profile as it lies in a file.

use crate::record::{Deltas, Function};
use crate::{Error, Profile, Version, padding};
use std::borrow::Cow;
use std::ops::Range;

/// A copy of a section, and the address that it was taken from.
#[derive(Clone, Debug, Default)]
pub struct Section<'a> {
    pub address: u64,
    pub bytes: Cow<'a, [u8]>,
}

/// The profile sections of one image. One that is absent is empty.
#[derive(Clone, Debug, Default)]
pub struct Sections<'a> {
    pub records: Section<'a>,
    pub counters: Section<'a>,
    pub bitmap: Section<'a>,
    pub uniform_counters: Section<'a>,
    pub names: Cow<'a, [u8]>,
}

/// Which counters each record has, by their places in the section at `counters_address`. Nothing is
/// checked, so they may lie outside it.
pub fn counters_of_each_function(
    version: Version,
    records: &Section,
    counters_address: u64,
) -> impl Iterator<Item = Range<usize>> {
    let deltas = Deltas {
        counters: counters_address.wrapping_sub(records.address),
        bitmap: None,
        uniform_counters: None,
    };
    let records = records.bytes.chunks_exact(version.record_size());
    records.enumerate().map(move |(index, record)| {
        let function = Function::read(record, index, version, deltas);
        let first = function.counters_offset as usize / version.counter_size();
        first..first.saturating_add(function.counter_count as usize)
    })
}

/// What to do with a record whose counters an earlier record has too.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeats {
    Keep,
    Drop,
}

impl<'a> Profile<'a> {
    /// Checks every record and relocates it. A linker that merged a function's counters may have
    /// kept a record from each unit; only the first stays, or a reader would count each again.
    pub fn from_memory(version: Version, sections: Sections<'a>) -> Result<Self, Error> {
        Self::relocate(version, sections, Repeats::Drop)
    }

    pub(crate) fn relocate(
        version: Version,
        sections: Sections<'a>,
        repeats: Repeats,
    ) -> Result<Self, Error> {
        let delta = |section: &Section| section.address.wrapping_sub(sections.records.address);
        let optional = |section: &Section| (!section.bytes.is_empty()).then(|| delta(section));
        let old = Deltas {
            counters: delta(&sections.counters),
            bitmap: optional(&sections.bitmap),
            uniform_counters: optional(&sections.uniform_counters),
        };
        let mut profile = Self {
            version,
            build_ids: Vec::new(),
            records: sections.records.bytes,
            counters: sections.counters.bytes,
            bitmap: sections.bitmap.bytes,
            uniform_counters: sections.uniform_counters.bytes,
            names: sections.names,
        };
        profile.check_sizes()?;
        let kept = profile.check_records(old, repeats)?;
        profile.rewrite_records(old, &kept);
        Ok(profile)
    }

    /// The deltas of a file in which the sections follow one another.
    fn deltas_after(&self, records_size: usize) -> Deltas {
        let padded = |section: &[u8]| (section.len() + padding(section.len())) as u64;
        let counters = records_size as u64;
        let bitmap = counters + padded(&self.counters);
        let uniform_counters = bitmap + padded(&self.bitmap);
        Deltas {
            counters,
            bitmap: (!self.bitmap.is_empty()).then_some(bitmap),
            uniform_counters: (!self.uniform_counters.is_empty()).then_some(uniform_counters),
        }
    }

    pub(crate) fn deltas(&self) -> Deltas {
        self.deltas_after(self.records.len())
    }

    fn check_sizes(&self) -> Result<(), Error> {
        let version = self.version;
        if !self.records.len().is_multiple_of(version.record_size()) {
            return Err(Error::Malformed("a record that is cut short"));
        }
        if !self.counters.len().is_multiple_of(version.counter_size())
            || !self.uniform_counters.len().is_multiple_of(8)
        {
            return Err(Error::Malformed("a counter that is cut short"));
        }
        if !self.uniform_counters.is_empty() && !version.has_uniform_counters() {
            return Err(Error::Malformed(
                "uniform counters, which its version lacks",
            ));
        }
        Ok(())
    }

    /// Says of each record whether it stays.
    fn check_records(&self, deltas: Deltas, repeats: Repeats) -> Result<Vec<bool>, Error> {
        let counter_size = self.version.counter_size() as u64;
        let holds = |section: &[u8], offset: u64, count: u32, size: u64| {
            let end = offset.checked_add(u64::from(count) * size);
            offset.is_multiple_of(size) && end.is_some_and(|end| end <= section.len() as u64)
        };
        let mut taken = vec![0u8; (self.counters.len() / counter_size as usize).div_ceil(8)];
        let check = |(index, record)| {
            let function = Function::read(record, index, self.version, deltas);
            let count = function.counter_count;
            if count == 0 {
                return Err(Error::Malformed("a function with no counters"));
            }
            if !holds(
                &self.counters,
                function.counters_offset,
                count,
                counter_size,
            ) {
                return Err(Error::Malformed(
                    "a record that points outside the counters",
                ));
            }
            if !(function.uniform_offset)
                .is_none_or(|at| holds(&self.uniform_counters, at, count, 8))
            {
                return Err(Error::Malformed(
                    "a record that points outside the uniform counters",
                ));
            }
            if !holds(
                &self.bitmap,
                function.bitmap_offset,
                function.bitmap_size,
                1,
            ) {
                return Err(Error::Malformed("a record that points outside the bitmaps"));
            }
            let first = (function.counters_offset / counter_size) as usize;
            let is_new = taken[first / 8] & (1 << (first % 8)) == 0;
            taken[first / 8] |= 1 << (first % 8);
            Ok(is_new || repeats == Repeats::Keep)
        };
        let records = self.records.chunks_exact(self.version.record_size());
        records.enumerate().map(check).collect()
    }

    pub(crate) fn rewrite_records(&mut self, old: Deltas, kept: &[bool]) {
        let size = self.version.record_size();
        let sources = (0..kept.len()).filter(|&index| kept[index]);
        let new_size = sources.clone().count() * size;
        let new = self.deltas_after(new_size);
        for (target, source) in sources.enumerate() {
            let record = &self.records[source * size..][..size];
            let function = Function::read(record, source, self.version, old);
            self.set_record(target, &function, new);
        }
        if new_size < self.records.len() {
            self.records.to_mut().truncate(new_size);
        }
    }

    /// Borrowed records are copied only once one of them has to change.
    pub(crate) fn set_record(&mut self, index: usize, function: &Function, deltas: Deltas) {
        let size = self.version.record_size();
        let record = &function.write(index, self.version, deltas)[..size];
        if self.records[index * size..][..size] != *record {
            self.records.to_mut()[index * size..][..size].copy_from_slice(record);
        }
    }
}
