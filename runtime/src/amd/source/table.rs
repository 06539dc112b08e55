//! The tables by which an AMD image says where its profile is; `device/image.cpp` defines them.

use crate::Result;
use crate::ledger::image::{self, Layout, Memory};
use std::ops::Range;

/// `__llvm_profile_sections`: the bounds of the names, counters, records and uniform counters, then
/// the address of the version word.
const TABLE_SIZE: u64 = 72;
/// The same without uniform counters, as early builds of LLVM 23, such as ROCm 10.0's, have it.
const SHORT_TABLE_SIZE: u64 = 56;

/// The fields of `__gpu_pgo_image` that this release knows, its size among them.
const EXTENSION_FIELDS: usize = 6;
const LONGEST_PATTERN: usize = 4096;

fn copy_bytes<const N: usize>(memory: &dyn Memory, part: &str, address: u64) -> Result<[u8; N]> {
    let end = address
        .checked_add(N as u64)
        .ok_or_else(|| failure!("its {part} is outside the image"))?;
    Ok(image::copy(memory, part, &(address..end))?[..].try_into()?)
}

fn words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]))
}

/// Only its size tells which fields a table has.
pub fn checked_size(table: &Range<u64>) -> Result<usize> {
    match table.end.wrapping_sub(table.start) {
        size @ (TABLE_SIZE | SHORT_TABLE_SIZE) => Ok(size as usize),
        size => Err(failure!(
            "its table has {size} bytes, and only those of {SHORT_TABLE_SIZE} and {TABLE_SIZE} are known"
        )),
    }
}

pub fn copy(memory: &dyn Memory, table: &Range<u64>) -> Result<Vec<u8>> {
    checked_size(table)?;
    image::copy(memory, "table", table)
}

/// `table` has a checked size. `extension` is the address of the image's `__gpu_pgo_image`.
pub fn layout(memory: &dyn Memory, table: &[u8], extension: Option<u64>) -> Result<Layout> {
    let (bounds, version) = table.as_chunks::<16>();
    let [version] = words(version);
    let section = |index: usize| {
        let [start, end] = bounds.get(index).map_or([0, 0], |pair| words(pair));
        start..end
    };
    let mut layout = Layout {
        names: section(0),
        counters: section(1),
        records: section(2),
        uniform_counters: section(3),
        ..Layout::default()
    };
    if layout.records.start == layout.records.end {
        return Ok(layout);
    }
    layout.version_word = u64::from_le_bytes(copy_bytes(memory, "version word", version)?);
    if let Some(address) = extension {
        let bytes: [u8; 8 * EXTENSION_FIELDS] = copy_bytes(memory, "second table", address)?;
        let [size, bitmap, bitmap_end, spread, spread_end, pattern] = words(&bytes);
        if size < bytes.len() as u64 {
            return Err(failure!("its second table has the impossible size {size}"));
        }
        layout.bitmap = bitmap..bitmap_end;
        layout.spread = spread..spread_end;
        layout.pattern = copy_pattern(memory, pattern)?;
    }
    Ok(layout)
}

fn copy_pattern(memory: &dyn Memory, address: u64) -> Result<Option<Vec<u8>>> {
    if address == 0 {
        return Ok(None);
    }
    let mut pattern = Vec::new();
    for offset in 0..LONGEST_PATTERN as u64 {
        match copy_bytes(memory, "file name", address.saturating_add(offset))? {
            [0] => return Ok(Some(pattern).filter(|pattern| !pattern.is_empty())),
            [byte] => pattern.push(byte),
        }
    }
    Err(failure!(
        "its file name is over the limit of {LONGEST_PATTERN} bytes"
    ))
}
