//! Reading raw profiles, which may be damaged, from the bytes of a file.

use crate::header::Header;
use crate::relocate::Repeats;
use crate::{Error, Profile, Section, Sections, padding};
use byteorder::{ByteOrder, LittleEndian as Le};
use std::ops::Range;

const VTABLE_RECORD_SIZE: u64 = 24;

/// Each profile in a file, with the bytes that it takes. Nothing follows an error.
pub fn decode(file: &[u8]) -> impl Iterator<Item = Result<(Range<usize>, Profile<'_>), Error>> {
    let mut rest = file;
    std::iter::from_fn(move || {
        // Zeros may stand between two profiles.
        let zeros = rest.iter().position(|&byte| byte != 0);
        rest = match rest.len() == file.len() {
            true => rest,
            false => &rest[zeros.unwrap_or(rest.len())..],
        };
        if rest.is_empty() {
            return None;
        }
        let start = file.len() - rest.len();
        let profile = take_profile(&mut rest).inspect_err(|_| rest = &[]);
        Some(profile.map(|profile| (start..file.len() - rest.len(), profile)))
    })
}

fn take<'a>(bytes: &mut &'a [u8], size: u64, part: &'static str) -> Result<&'a [u8], Error> {
    let size = usize::try_from(size).unwrap_or(usize::MAX);
    bytes.split_off(..size).ok_or(Error::CutShort(part))
}

fn take_padded<'a>(bytes: &mut &'a [u8], size: u64, part: &'static str) -> Result<&'a [u8], Error> {
    let taken = take(bytes, size, part)?;
    take(bytes, padding(taken.len()) as u64, part)?;
    Ok(taken)
}

fn take_profile<'a>(bytes: &mut &'a [u8]) -> Result<Profile<'a>, Error> {
    let (version, header) = Header::take(bytes)?;
    let build_ids = decode_build_ids(take(bytes, header.build_ids_size, "build ids")?)?;
    let mut section = |count: u64, size: usize, padding, address, part| {
        let taken = take(bytes, count.saturating_mul(size as u64), part)?;
        take(bytes, padding, part)?;
        Ok(Section {
            address,
            bytes: taken.into(),
        })
    };
    let h = &header;
    let sections = Sections {
        records: section(
            h.record_count,
            version.record_size(),
            h.padding_before_counters,
            0,
            "records",
        )?,
        counters: section(
            h.counter_count,
            version.counter_size(),
            h.padding_after_counters,
            h.counters_delta,
            "counters",
        )?,
        bitmap: section(
            h.bitmap_size,
            1,
            h.padding_after_bitmap,
            h.bitmap_delta,
            "bitmaps",
        )?,
        uniform_counters: section(
            h.uniform_count,
            8,
            h.padding_after_uniform,
            h.uniform_delta,
            "uniform counters",
        )?,
        names: take_padded(bytes, h.names_size, "names")?.into(),
    };
    take(
        bytes,
        h.vtable_count.saturating_mul(VTABLE_RECORD_SIZE),
        "virtual tables",
    )?;
    take_padded(bytes, h.vtable_names_size, "virtual tables")?;
    let mut profile = Profile::relocate(version, sections, Repeats::Keep)?;
    profile.build_ids = build_ids;
    for function in profile.functions() {
        skip_values(bytes, function.value_sites)?;
    }
    Ok(profile)
}

fn decode_build_ids(mut bytes: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let mut ids = Vec::new();
    while !bytes.is_empty() {
        let size = Le::read_u64(take(&mut bytes, 8, "build ids")?);
        ids.push(take_padded(&mut bytes, size, "build ids")?.to_vec());
    }
    Ok(ids)
}

fn skip_values(bytes: &mut &[u8], sites: [u16; 3]) -> Result<(), Error> {
    // Each site takes a byte at least.
    let site_count: u64 = sites.into_iter().map(u64::from).sum();
    if site_count == 0 {
        return Ok(());
    }
    let size = u64::from(Le::read_u32(take(bytes, 4, "values")?));
    if size < 8 + site_count || !size.is_multiple_of(8) {
        return Err(Error::Malformed(
            "a block of values with an impossible size",
        ));
    }
    take(bytes, size - 4, "values").map(drop)
}
