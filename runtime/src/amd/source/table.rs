//! Reads an AMD image's [tables](gpu_pgo_contract::tables) from its memory.

use crate::failure::{Failure, Result, failure};
use crate::ledger::image::{self, Bounds, Memory};
use gpu_pgo_contract::tables::{ExtensionTable, SectionTable};
use std::ops::Range;

const LONGEST_PATTERN: usize = 4096;

fn copy_bytes<const N: usize>(memory: &dyn Memory, part: &str, address: u64) -> Result<[u8; N]> {
    let end = address
        .checked_add(N as u64)
        .ok_or_else(|| failure!("its {part} is outside the image"))?;
    Ok(image::copy(memory, part, &(address..end))?[..].try_into()?)
}

fn unknown_size(size: u64) -> Failure {
    let (short, long) = (SectionTable::SHORT_SIZE, SectionTable::SIZE);
    failure!("its table has {size} bytes, and only those of {short} and {long} are known")
}

/// The size of the section table at this place, if it is one that we can read.
pub fn checked_size(table: &Range<u64>) -> Result<usize> {
    match table.end.wrapping_sub(table.start) {
        size if SectionTable::is_known_size(size) => Ok(size as usize),
        size => Err(unknown_size(size)),
    }
}

pub fn copy(memory: &dyn Memory, table: &Range<u64>) -> Result<Vec<u8>> {
    checked_size(table)?;
    image::copy(memory, "table", table)
}

/// What the copy of a section table says, and the image's [`ExtensionTable`] if that is at `extension`.
pub fn bounds(memory: &dyn Memory, table: &[u8], extension: Option<&Range<u64>>) -> Result<Bounds> {
    let table = SectionTable::decode(table).ok_or_else(|| unknown_size(table.len() as u64))?;
    let mut bounds = Bounds {
        names: table.names,
        counters: table.counters,
        records: table.records,
        uniform_counters: table.uniform_counters,
        ..Bounds::default()
    };
    if bounds.records.start == bounds.records.end {
        return Ok(bounds);
    }
    let version_word = copy_bytes(memory, "version word", table.version_address)?;
    bounds.version_word = u64::from_le_bytes(version_word);
    if let Some(place) = extension {
        let known = place.start.saturating_add(ExtensionTable::SIZE as u64);
        let bytes = image::copy(memory, "second table", &(place.start..known.min(place.end)))?;
        let extension = ExtensionTable::decode(&bytes)
            .ok_or_else(|| failure!("its second table has an impossible size"))?;
        bounds.launch_values = extension.launch_values;
        bounds.bitmap = extension.bitmaps;
        bounds.spread = extension.spread;
        bounds.pattern = copy_pattern(memory, extension.file_name_address)?;
    }
    Ok(bounds)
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
