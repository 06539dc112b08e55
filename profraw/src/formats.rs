//! What sets each version of the format apart. A new version is a new row.

use crate::layout::{Layout, WITH_UNIFORM_COUNTERS, WITHOUT_UNIFORM_COUNTERS};

pub(crate) struct Format {
    pub number: u32,
    /// Who writes it, for messages.
    pub releases: &'static str,
    pub record: Layout,
    pub has_virtual_tables: bool,
    pub has_uniform_counters: bool,
    /// The first version in which each bit of an MC/DC bitmap stands for what it does in this one.
    pub bitmaps_as_in: u32,
}

/// Oldest first, with no number left out.
pub(crate) const FORMATS: &[Format] = &[
    Format {
        number: 9,
        releases: "LLVM 18",
        record: Layout::of(WITHOUT_UNIFORM_COUNTERS, 2),
        has_virtual_tables: false,
        has_uniform_counters: false,
        bitmaps_as_in: 9,
    },
    Format {
        number: 10,
        releases: "LLVM 19 to 22",
        record: Layout::of(WITHOUT_UNIFORM_COUNTERS, 3),
        has_virtual_tables: true,
        has_uniform_counters: false,
        bitmaps_as_in: 10,
    },
    Format {
        number: 11,
        releases: "LLVM 23 or later",
        record: Layout::of(WITH_UNIFORM_COUNTERS, 3),
        has_virtual_tables: true,
        has_uniform_counters: true,
        bitmaps_as_in: 10,
    },
];

pub(crate) const OLDEST: &Format = &FORMATS[0];
pub(crate) const NEWEST: &Format = &FORMATS[FORMATS.len() - 1];
pub(crate) const LARGEST_RECORD: usize = NEWEST.record.size;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_each_other_and_records_only_grow() {
        for pair in FORMATS.windows(2) {
            assert_eq!(pair[0].number + 1, pair[1].number);
            assert!(pair[0].record.size <= pair[1].record.size);
        }
    }
}
