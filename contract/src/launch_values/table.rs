//! The table in which an image's kernels record their launch values. Kernels follow each other in it:
//!
//! | Part | Fields |
//! | --- | --- |
//! | header | `lnc1`; u32 each: the bytes of the name, the sources, 0; u64 launches |
//! | name | padded with zeros to a multiple of 8 |
//! | each source | u8 kind, u8 bytes, u16 index, u32 offset; then [`SLOTS`] u64 each of values, weights and inherited weights |
//!
//! A launch adds 1 to the weight of the slot that has its value. If none has, the value takes the
//! lightest slot and inherits its weight. So a value that more than a quarter of the launches have is
//! never lost, whenever it comes, and its weight less the inherited one counts launches that had it.

use super::{Kernel, LaunchValues, Launches, Seen, Source};
use byteorder::{ByteOrder, LittleEndian};

/// Where an AMD image has the table. A CUDA unit has it among its parts.
pub const SECTION: &str = "__gpu_pgo_values";

pub const SLOTS: usize = 4;
/// Where a kernel's header has its launches.
pub const LAUNCHES_OFFSET: usize = 16;
/// Where a source has its three arrays.
pub const VALUES_OFFSET: usize = 8;
pub const WEIGHTS_OFFSET: usize = VALUES_OFFSET + 8 * SLOTS;
pub const INHERITED_OFFSET: usize = WEIGHTS_OFFSET + 8 * SLOTS;
pub const SOURCE_SIZE: usize = INHERITED_OFFSET + 8 * SLOTS;

const MAGIC: &[u8; 4] = b"lnc1";
const HEADER_SIZE: usize = LAUNCHES_OFFSET + 8;
const DAMAGED: &str = "its launch values are overwritten, or from a later version of gpu-pgo";

/// The part of a kernel that has not been launched.
pub fn encode(kernel: &Kernel) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for count in [kernel.name.len(), kernel.sources.len()] {
        bytes.extend((count as u32).to_le_bytes());
    }
    bytes.resize(HEADER_SIZE, 0);
    bytes.extend(kernel.name.bytes());
    bytes.resize(first_source(kernel.name.len()), 0);
    for source in &kernel.sources {
        let (kind, size, index, offset) = match *source {
            Source::Block => (1, 8, 0, 0),
            Source::Grid => (2, 8, 0, 0),
            Source::Argument {
                index,
                offset,
                bytes,
            } => (3, bytes, index, offset),
        };
        let end = bytes.len() + SOURCE_SIZE;
        bytes.extend([kind, size]);
        bytes.extend(index.to_le_bytes());
        bytes.extend(offset.to_le_bytes());
        bytes.resize(end, 0);
    }
    bytes
}

/// Where the sources start in the part of a kernel whose name has this many bytes.
pub fn first_source(name_size: usize) -> usize {
    HEADER_SIZE + name_size.next_multiple_of(8)
}

/// What the table `now` has recorded since it was `before`, which may be empty.
pub fn news(before: &[u8], now: &[u8]) -> Result<LaunchValues, &'static str> {
    let (mut news, mut start) = (LaunchValues::default(), 0);
    while start < now.len() {
        let header = now.get(start..start + HEADER_SIZE);
        let header = header.filter(|it| it.starts_with(MAGIC)).ok_or(DAMAGED)?;
        let [name_size, sources] = [4, 8].map(|at| LittleEndian::read_u32(&header[at..]) as usize);
        let place = start..start + first_source(name_size) + sources * SOURCE_SIZE;
        let part = now.get(place.clone()).ok_or(DAMAGED)?;
        let earlier = before.get(place.clone()).unwrap_or_default();
        let count = word(part, LAUNCHES_OFFSET).saturating_sub(word(earlier, LAUNCHES_OFFSET));
        // Not by the count: a drain may have come between that and the values.
        if part != earlier && word(part, LAUNCHES_OFFSET) > 0 {
            let name = str::from_utf8(&part[HEADER_SIZE..][..name_size]).map_err(|_| DAMAGED)?;
            let starts = (first_source(name_size)..part.len()).step_by(SOURCE_SIZE);
            let sources = starts.clone().map(|at| source(&part[at..]));
            let kernel = Kernel {
                name: name.into(),
                sources: sources.collect::<Option<_>>().ok_or(DAMAGED)?,
            };
            let values = starts.map(|at| new_values(earlier, part, at)).collect();
            news.add(kernel, Launches { count, values });
        }
        start = place.end;
    }
    Ok(news)
}

/// Zero past the end.
fn word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..at + 8).map_or(0, LittleEndian::read_u64)
}

fn source(bytes: &[u8]) -> Option<Source> {
    match bytes[0] {
        1 => Some(Source::Block),
        2 => Some(Source::Grid),
        3 => Some(Source::Argument {
            bytes: bytes[1],
            index: LittleEndian::read_u16(&bytes[2..]),
            offset: LittleEndian::read_u32(&bytes[4..]),
        }),
        _ => None,
    }
}

fn new_values(before: &[u8], now: &[u8], source: usize) -> Vec<Seen> {
    let new_in = |slot: usize| {
        let read = |part| {
            [VALUES_OFFSET, WEIGHTS_OFFSET, INHERITED_OFFSET]
                .map(|array| word(part, source + array + 8 * slot))
        };
        let ([value, weight, inherited], [old_value, old_weight, old_inherited]) =
            (read(now), read(before));
        // Each value that takes a slot inherits more than the one before it.
        let has_stayed = (value, inherited) == (old_value, old_inherited);
        let launches = weight.saturating_sub(if has_stayed { old_weight } else { inherited });
        (launches > 0).then_some(Seen { value, launches })
    };
    (0..SLOTS).filter_map(new_in).collect()
}

#[cfg(test)]
mod tests {
    use super::super::tests::{kernel, launched};
    use super::*;

    /// A table of two kernels. The second has these values, weights and inherited weights in its field.
    fn table(launches: u64, slots: &[[u64; 3]]) -> Vec<u8> {
        let mut part = encode(&kernel());
        let field = part.len() - SOURCE_SIZE;
        LittleEndian::write_u64(&mut part[LAUNCHES_OFFSET..], launches);
        for (slot, words) in slots.iter().enumerate() {
            let arrays = [VALUES_OFFSET, WEIGHTS_OFFSET, INHERITED_OFFSET];
            for (array, &word) in arrays.into_iter().zip(words) {
                LittleEndian::write_u64(&mut part[field + array + 8 * slot..], word);
            }
        }
        let idle = Kernel {
            name: "idle".into(),
            sources: vec![Source::Block],
        };
        [encode(&idle), part].concat()
    }

    #[test]
    fn only_new_launches_are_news() {
        let first = table(5, &[[7, 3, 0], [0, 2, 0]]);
        assert_eq!(news(&[], &first), Ok(launched(5, &[(7, 3), (0, 2)])));
        assert_eq!(news(&first, &first), Ok(LaunchValues::default()));
        let second = table(9, &[[7, 7, 0], [0, 2, 0]]);
        assert_eq!(news(&first, &second), Ok(launched(4, &[(7, 4)])));
    }

    #[test]
    fn a_value_gets_nothing_of_what_it_inherited() {
        let before = table(3, &[[7, 3, 0]]);
        for value in [7, 8] {
            let now = table(10, &[[value, 10, 4]]);
            assert_eq!(news(&before, &now), Ok(launched(7, &[(value, 6)])));
        }
    }

    #[test]
    fn a_table_that_is_cut_or_overwritten_is_refused() {
        let whole = table(1, &[]);
        assert_eq!(news(&[], &whole[..whole.len() - 1]), Err(DAMAGED));
        for place in [0, 7, 11, whole.len() - SOURCE_SIZE] {
            let mut changed = whole.clone();
            changed[place] = 0xff;
            assert_eq!(news(&[], &changed), Err(DAMAGED), "{place}");
        }
    }
}
