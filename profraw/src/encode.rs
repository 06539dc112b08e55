//! A profile as the bytes of a file, in compiler-rt's layout.

use crate::header::Header;
use crate::{Function, Profile, padding};
use std::borrow::Cow;

impl Profile<'_> {
    pub fn encode(&self) -> Vec<u8> {
        self.pieces().concat()
    }

    /// The file in pieces, so that it can be written without a second copy of the sections.
    pub fn pieces(&self) -> Vec<Cow<'_, [u8]>> {
        let build_ids = self.encode_build_ids();
        let header = self.header(build_ids.len()).encode(self.version);
        let mut pieces = vec![header.into(), build_ids.into()];
        let sections = [
            &self.records,
            &self.counters,
            &self.bitmap,
            &self.uniform_counters,
            &self.names,
        ];
        for section in sections {
            pieces.push(Cow::Borrowed(&section[..]));
            pieces.push(Cow::Borrowed(&[0; 8][..padding(section.len())]));
        }
        let mut values = Vec::new();
        (self.functions()).for_each(|function| append_empty_values(&mut values, &function));
        pieces.push(values.into());
        pieces
    }

    fn header(&self, build_ids_size: usize) -> Header {
        let deltas = self.deltas();
        Header {
            build_ids_size: build_ids_size as u64,
            record_count: (self.records.len() / self.version.record_size()) as u64,
            counter_count: (self.counters.len() / self.version.counter_size()) as u64,
            padding_after_counters: padding(self.counters.len()) as u64,
            bitmap_size: self.bitmap.len() as u64,
            padding_after_bitmap: padding(self.bitmap.len()) as u64,
            uniform_count: self.uniform_counters.len() as u64 / 8,
            uniform_delta: deltas.uniform_counters.unwrap_or(0),
            names_size: self.names.len() as u64,
            counters_delta: deltas.counters,
            bitmap_delta: deltas.bitmap.unwrap_or(0),
            ..Header::default()
        }
    }

    fn encode_build_ids(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for id in &self.build_ids {
            bytes.extend((id.len() as u64).to_le_bytes());
            bytes.extend(id);
            bytes.resize(bytes.len().next_multiple_of(8), 0);
        }
        bytes
    }
}

/// A reader expects a block of values for every function that has value sites.
fn append_empty_values(bytes: &mut Vec<u8>, function: &Function) {
    let kinds = (0u32..)
        .zip(function.value_sites)
        .filter(|&(_, sites)| sites > 0);
    let kind_size = |sites: u16| 8 + u32::from(sites).next_multiple_of(8);
    let kind_count = kinds.clone().count() as u32;
    if kind_count == 0 {
        return;
    }
    let size = 8 + kinds
        .clone()
        .map(|(_, sites)| kind_size(sites))
        .sum::<u32>();
    bytes.extend([size, kind_count].map(u32::to_le_bytes).as_flattened());
    for (kind, sites) in kinds {
        let end = bytes.len() + kind_size(sites) as usize;
        bytes.extend([kind, sites.into()].map(u32::to_le_bytes).as_flattened());
        bytes.resize(end, 0);
    }
}
