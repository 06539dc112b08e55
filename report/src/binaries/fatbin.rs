//! The table of contents of NVIDIA fat binaries (`.nv_fatbin`).

use std::collections::{BTreeMap, BTreeSet};

use gimli::{EndianSlice, LittleEndian, Reader};
use memchr::memmem;

use super::elf;

pub(crate) const SECTION: &str = ".nv_fatbin";
pub(crate) const MAGIC: &[u8] = &0xba55_ed50u32.to_le_bytes();

/// The compute capability (90 for `sm_90`) of each cubin and PTX in a row of fat binaries, up to the
/// first damage.
pub fn capabilities(section: &[u8]) -> Vec<u32> {
    let entries = fat_binaries(section).flatten();
    entries.map(|(capability, _)| capability).collect()
}

/// How many of the fat binaries have a kernel, for each compute capability. Where all the code is
/// compressed nothing shows that, and one is taken to have some.
pub fn units_with_kernels(section: &[u8]) -> BTreeMap<u32, usize> {
    let has = |code: &[u8], signs: [&str; 2]| {
        signs
            .iter()
            .any(|sign| memmem::find(code, sign.as_bytes()).is_some())
    };
    let (mut units, mut readable) = (BTreeMap::new(), BTreeSet::new());
    for entries in fat_binaries(section) {
        let mut with_kernels = BTreeSet::new();
        for (capability, code) in entries {
            units.entry(capability).or_insert(0);
            readable.extend(
                (code.starts_with(elf::MAGIC) || code.trim_ascii_start().starts_with(b"//"))
                    .then_some(capability),
            );
            // A kernel's section of parameters in a cubin, and its keyword in PTX.
            with_kernels.extend(has(code, [".nv.constant0.", ".entry "]).then_some(capability));
        }
        with_kernels
            .into_iter()
            .for_each(|capability| *units.entry(capability).or_default() += 1);
    }
    let compressed = units
        .iter_mut()
        .filter(|(capability, _)| !readable.contains(*capability));
    compressed.for_each(|(_, units)| *units = 1);
    units
}

/// The capability and the code of the entries of each.
fn fat_binaries(mut section: &[u8]) -> impl Iterator<Item = Vec<(u32, &[u8])>> {
    std::iter::from_fn(move || {
        let mut rest = Bytes::new(&section[memmem::find(section, MAGIC)?..], LittleEndian);
        let mut entries = take_fat_binary(&mut rest).ok()?;
        section = rest.slice();
        Some(std::iter::from_fn(|| take_entry(&mut entries).ok()).collect())
    })
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Takes a fat binary off the front, and returns its entries.
fn take_fat_binary<'a>(rest: &mut Bytes<'a>) -> gimli::Result<Bytes<'a>> {
    let mut header = *rest;
    let (_magic, _version) = (header.read_u32()?, header.read_u16()?);
    let (header_size, body_size) = (header.read_u16()?, header.read_u64()?);
    skip_header(rest, header_size.into(), header)?;
    rest.split(body_size as usize)
}

/// Takes a cubin or PTX off the front, and returns its compute capability and its code.
fn take_entry<'a>(rest: &mut Bytes<'a>) -> gimli::Result<(u32, &'a [u8])> {
    let mut header = *rest;
    let _kind = header.read_u32()?;
    let (header_size, body_size) = (header.read_u32()?, header.read_u64()?);
    header.skip(12)?;
    let capability = header.read_u32()?;
    skip_header(rest, header_size as usize, header)?;
    Ok((capability, rest.split(body_size as usize)?.slice()))
}

/// A header must at least hold the fields that were read from it, which end where `unread` starts.
fn skip_header(rest: &mut Bytes, size: usize, unread: Bytes) -> gimli::Result<()> {
    let read = unread.offset_from(*rest);
    rest.split(size)?.skip(read)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry has a header of 64 bytes, and a body that starts like a fat binary.
    fn fat_binary(capabilities: &[u32]) -> Vec<u8> {
        let body_size = 72 * capabilities.len() as u64;
        let mut bytes = [MAGIC, &[1, 0, 16, 0], &body_size.to_le_bytes()].concat();
        for capability in capabilities {
            let mut entry = [0; 72];
            (entry[4], entry[8]) = (64, 8);
            entry[28..32].copy_from_slice(&capability.to_le_bytes());
            entry[64..68].copy_from_slice(MAGIC);
            bytes.extend(entry);
        }
        bytes
    }

    #[test]
    fn entries_are_listed_up_to_the_first_damage() {
        let section = [fat_binary(&[80, 90]), vec![0; 5], fat_binary(&[120])].concat();
        assert_eq!(capabilities(&section), [80, 90, 120]);
        assert_eq!(capabilities(&section[..section.len() - 1]), [80, 90]);
    }

    #[test]
    fn a_header_of_no_size_is_damage() {
        let mut section = fat_binary(&[90]);
        section[20..32].fill(0);
        assert_eq!(capabilities(&section), [0u32; 0]);
        section[6..16].fill(0);
        assert_eq!(capabilities(&section), [0u32; 0]);
    }
}
