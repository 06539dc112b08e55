//! The variable that holds all the profile data of one CUDA translation unit.
//!
//! PTX has no sections, so the compile packs them into one variable: a header, then each part at
//! a multiple of 8. It holds no absolute address, and one copy fetches all of it.

use byteorder::{ByteOrder, LittleEndian};
use std::ops::Range;

/// The variable. In relocatable code, the names of a unit's variables and of its marker end in `_`
/// and the unit's id.
pub const UNIT_VARIABLE: &str = "__gpu_pgo_unit";
/// What the spread counters' section is on AMD. It points into the unit, so it lies outside.
pub const SPREAD_VARIABLE: &str = crate::spread::SECTION;
pub use crate::spread::COPIES_VARIABLE;
/// A kernel that is never launched. The driver lists an image's kernels, but not its variables.
/// Every instrumented image also has one of exactly this name.
pub const MARKER_KERNEL: &str = "__gpu_pgo_marker";

const MAGIC: &[u8; 8] = b"GPUPGOU1";
const ARCHITECTURE: Range<usize> = 16..32;
const PARTS: usize = 7;
pub const HEADER_SIZE: usize = ARCHITECTURE.end + 16 * PARTS;
/// Of release 0.1, which had no launch values. Parts are only ever appended to the header, and it
/// ends where the records start.
const FIRST_HEADER_SIZE: usize = HEADER_SIZE - 16;

/// Every range is in bytes from the start of the variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnitHeader {
    /// The version word of a raw profile.
    pub version: u64,
    /// What the unit was compiled for, as in `sm_90`.
    pub architecture: String,
    pub records: Range<u64>,
    pub names: Range<u64>,
    /// The terminated pattern of `-fprofile-instr-generate=`, if there was one.
    pub file_name: Range<u64>,
    pub bitmap: Range<u64>,
    pub counters: Range<u64>,
    pub uniform: Range<u64>,
    pub launch_values: Range<u64>,
}

impl UnitHeader {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [*MAGIC, self.version.to_le_bytes()].concat();
        bytes.extend(self.architecture.bytes().take(ARCHITECTURE.len()));
        bytes.resize(ARCHITECTURE.end, 0);
        let parts = [
            &self.records,
            &self.names,
            &self.file_name,
            &self.bitmap,
            &self.counters,
            &self.uniform,
            &self.launch_values,
        ];
        for bound in parts.into_iter().flat_map(|part| [part.start, part.end]) {
            bytes.extend(bound.to_le_bytes());
        }
        bytes
    }

    /// Reads the start of a variable of `size` bytes. The error is a cause to print.
    pub fn decode(bytes: &[u8], size: u64) -> Result<Self, &'static str> {
        const CUT_SHORT: &str = "its header is cut short";
        let first = bytes.get(..FIRST_HEADER_SIZE).ok_or(CUT_SHORT)?;
        let header = match LittleEndian::read_u64(&first[ARCHITECTURE.end..]) {
            records if records < HEADER_SIZE as u64 => first,
            _ => bytes.get(..HEADER_SIZE).ok_or(CUT_SHORT)?,
        };
        if !header.starts_with(MAGIC) {
            return Err("it was built by another version of gpu-pgo, or overwritten");
        }
        let mut bounds = [[0; 2]; PARTS];
        let listed = &header[ARCHITECTURE.end..];
        LittleEndian::read_u64_into(listed, &mut bounds.as_flattened_mut()[..listed.len() / 8]);
        let part = |index: usize| {
            let [start, end] = bounds[index];
            (start <= end && end <= size)
                .then_some(start..end)
                .ok_or("a part lies outside it")
        };
        // The name becomes part of a path.
        let architecture = header[ARCHITECTURE]
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default();
        if architecture.is_empty()
            || !architecture
                .iter()
                .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return Err("its architecture is not a name");
        }
        Ok(Self {
            version: LittleEndian::read_u64(&header[MAGIC.len()..]),
            architecture: architecture.iter().copied().map(char::from).collect(),
            records: part(0)?,
            names: part(1)?,
            file_name: part(2)?,
            bitmap: part(3)?,
            counters: part(4)?,
            uniform: part(5)?,
            launch_values: part(6)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header() -> UnitHeader {
        UnitHeader {
            version: 1 << 56 | 11,
            architecture: "sm_90a".into(),
            records: 144..200,
            names: 200..209,
            file_name: 216..216,
            bitmap: 216..217,
            counters: 224..240,
            uniform: 240..256,
            launch_values: 208..216,
        }
    }

    #[test]
    fn a_header_reads_back() {
        assert_eq!(header().encode().len(), HEADER_SIZE);
        assert_eq!(UnitHeader::decode(&header().encode(), 256), Ok(header()));
    }

    #[test]
    fn a_released_header_has_no_launch_values() {
        let with_records_after_six_parts = UnitHeader {
            records: 128..200,
            ..header()
        };
        let read = UnitHeader::decode(&with_records_after_six_parts.encode(), 256).unwrap();
        assert_eq!((read.uniform, read.launch_values), (240..256, 0..0));
    }

    #[test]
    fn damage_is_refused() {
        let refuses = |bytes: &[u8], size| UnitHeader::decode(bytes, size).unwrap_err();
        assert!(refuses(&header().encode()[..HEADER_SIZE - 1], 256).contains("cut short"));
        assert!(refuses(&[0; HEADER_SIZE], 256).contains("another version"));
        assert!(refuses(&header().encode(), 255).contains("outside"));
        let backwards = UnitHeader {
            names: Range {
                start: 209,
                end: 200,
            },
            ..header()
        };
        assert!(refuses(&backwards.encode(), 256).contains("outside"));
        let path = UnitHeader {
            architecture: "../sm_90".into(),
            ..header()
        };
        assert!(refuses(&path.encode(), 256).contains("not a name"));
    }
}
