//! The tables by which an AMD image says where its profile is.
//!
//! They hold addresses, so a linker writes them: from `runtime/device/image.cpp`, or from the
//! assembly in `driver-wrapper/src/jit/prelude.h`, or from LLVM's own device library.

use byteorder::{ByteOrder, LittleEndian};
use std::ops::Range;

/// Another name of the [`SectionTable`], which says that the image was compiled at run time.
pub const JIT_SYMBOL: &str = "__gpu_pgo_jit";

/// LLVM's table: the bounds of each section, then the address of the version word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SectionTable {
    pub names: Range<u64>,
    pub counters: Range<u64>,
    pub records: Range<u64>,
    /// Empty in a short table.
    pub uniform_counters: Range<u64>,
    pub version_address: u64,
}

impl SectionTable {
    pub const SYMBOL: &str = "__llvm_profile_sections";
    /// How the name of the table that clang 23 gives each unit begins. The unit's id follows.
    pub const UNIT_SYMBOL_PREFIX: &str = "__llvm_profile_sections_";

    pub const SIZE: usize = 72;
    /// Without uniform counters, as early builds of LLVM 23, such as ROCm 10.0's, have it.
    pub const SHORT_SIZE: usize = 56;

    /// Only its symbol's size tells which fields a table has.
    pub fn is_known_size(size: u64) -> bool {
        [Self::SIZE as u64, Self::SHORT_SIZE as u64].contains(&size)
    }

    /// Where the table at `place` holds the address of the version word.
    pub fn version_slot(place: &Range<u64>) -> Option<u64> {
        place.end.checked_sub(8)
    }

    /// `None` if `bytes` have no known size.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (bounds, version) = bytes.as_chunks::<16>();
        let section = |index: usize| bounds.get(index).map_or(0..0, read_bounds);
        Self::is_known_size(bytes.len() as u64).then(|| Self {
            names: section(0),
            counters: section(1),
            records: section(2),
            uniform_counters: section(3),
            version_address: LittleEndian::read_u64(version),
        })
    }
}

/// Our table, with what LLVM's lacks. It starts with its own size, and fields are only ever appended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtensionTable {
    pub bitmaps: Range<u64>,
    /// The [descriptions of spread counters](crate::spread).
    pub spread: Range<u64>,
    /// The address of the pattern of `-fprofile-instr-generate=`, or 0.
    pub file_name_address: u64,
    /// The [table of launch values](crate::launch_values::table). Empty in a table of release 0.1.
    pub launch_values: Range<u64>,
}

impl ExtensionTable {
    pub const SYMBOL: &str = "__gpu_pgo_image";
    /// Of the fields that this release knows.
    pub const SIZE: usize = 64;
    const FIRST_SIZE: usize = 48;

    /// `bytes` are as many as its symbol has, or [`Self::SIZE`] of them. `None` if they are too few.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let claimed = LittleEndian::read_u64(bytes.get(..8)?);
        let bytes = bytes.get(..claimed as usize).unwrap_or(bytes);
        let (first, later) = bytes.split_at_checked(Self::FIRST_SIZE)?;
        let (bounds, file_name) = first[8..].as_chunks::<16>();
        Some(Self {
            bitmaps: read_bounds(&bounds[0]),
            spread: read_bounds(&bounds[1]),
            file_name_address: LittleEndian::read_u64(file_name),
            launch_values: later.first_chunk().map_or(0..0, read_bounds),
        })
    }
}

fn read_bounds(pair: &[u8; 16]) -> Range<u64> {
    let (start, end) = pair.split_at(8);
    LittleEndian::read_u64(start)..LittleEndian::read_u64(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(values: impl IntoIterator<Item = u64>) -> Vec<u8> {
        values.into_iter().flat_map(u64::to_le_bytes).collect()
    }

    #[test]
    fn the_size_of_a_table_tells_its_fields() {
        let long = SectionTable {
            names: 1..2,
            counters: 3..4,
            records: 5..6,
            uniform_counters: 7..8,
            version_address: 9,
        };
        let short = SectionTable {
            uniform_counters: 0..0,
            version_address: 7,
            ..long.clone()
        };
        assert_eq!(SectionTable::decode(&words(1..=9)), Some(long));
        assert_eq!(SectionTable::decode(&words(1..=7)), Some(short));
        for count in [0, 6, 8, 11] {
            assert_eq!(SectionTable::decode(&words(1..=count)), None);
        }
    }

    #[test]
    fn a_later_extension_may_be_longer_but_none_is_shorter() {
        let of_size = |size| ExtensionTable::decode(&words([size, 1, 2, 3, 4, 5, 6, 7]));
        assert_eq!(of_size(40), None);
        assert_eq!(of_size(64), of_size(80));
        for (size, launch_values) in [(48, 0..0), (64, 6..7)] {
            let table = of_size(size).unwrap();
            assert_eq!((table.spread, table.launch_values), (3..4, launch_values));
        }
    }
}
