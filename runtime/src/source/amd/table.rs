//! The tables by which an AMD image says where its profile is; `device/image.cpp` defines them.

use crate::Result;
use crate::image::{self, Layout, Memory};

/// `__llvm_profile_sections`: the bounds of the names, counters, records and uniform counters, then
/// the address of the version word.
pub type Table = [u8; 72];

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

pub fn copy(memory: &dyn Memory, address: u64) -> Result<Table> {
    copy_bytes(memory, "table", address)
}

/// `extension` is the address of the image's `__gpu_pgo_image`.
pub fn layout(memory: &dyn Memory, table: &Table, extension: Option<u64>) -> Result<Layout> {
    let [bounds @ .., version] = words::<9>(table);
    let section = |index: usize| bounds[2 * index]..bounds[2 * index + 1];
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
