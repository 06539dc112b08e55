//! The DPP word, which makes an instruction read its first source from other lanes.

use super::encoding::{bit, bits};
use super::reader::{FIRST_VGPR, Reader};
use crate::Cause;
use crate::chips::Feature;
use crate::instruction::Shuffle;
use crate::lanes::MAX_LANES;

const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const DPP16: u32 = 250;

pub struct Dpp {
    pub shuffle: Box<Shuffle>,
    /// Negate and absolute value for the first source, then for the second.
    pub modifiers: u32,
}

/// If `source` announces a DPP word, reads it and puts the real source in its place.
pub fn take(reader: &mut Reader, source: &mut u32) -> Result<Option<Dpp>, Cause> {
    let eight = reader.has(Feature::Dpp8) && matches!(*source, DPP8 | DPP8_READING_INACTIVE);
    if !eight && *source != DPP16 {
        return Ok(None);
    }
    let word = reader.extension()?;
    let mut shuffle = Box::new(Shuffle {
        from: [None; MAX_LANES],
        enabled: 0,
        reads_inactive: if eight {
            *source == DPP8_READING_INACTIVE
        } else {
            reader.has(Feature::Dpp8) && bit(word, 18)
        },
        zero_fill: eight || bit(word, 19),
    });
    for lane in 0..MAX_LANES as u32 {
        let from = if eight {
            Some(lane & !7 | word >> (8 + 3 * (lane & 7)) & 7)
        } else {
            source_lane(bits(word, 16, 8), lane)?
        };
        shuffle.from[lane as usize] = from.map(|from| from as u8);
        let enabled = eight || (bit(word, 28 + lane / 16) && bit(word, 24 + lane / 4 % 4));
        shuffle.enabled |= u64::from(enabled) << lane;
    }
    *source = FIRST_VGPR + bits(word, 7, 0);
    Ok(Some(Dpp {
        shuffle,
        modifiers: if eight { 0 } else { bits(word, 23, 20) },
    }))
}

fn source_lane(control: u32, lane: u32) -> Result<Option<u32>, Cause> {
    let (row, column, by) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3), // quad_perm
        0x101..=0x10f => (column + by < 16).then_some(lane + by),           // row_shl
        0x111..=0x11f => column.checked_sub(by).map(|column| row + column), // row_shr
        0x121..=0x12f => Some(row + (column + 16 - by) % 16),               // row_ror
        0x130 => (lane < 63).then_some(lane + 1),                           // wave_shl
        0x134 => Some((lane + 1) % 64),                                     // wave_rol
        0x138 => lane.checked_sub(1),                                       // wave_shr
        0x13c => Some((lane + 63) % 64),                                    // wave_ror
        0x140 => Some(lane ^ 15),                                           // row_mirror
        0x141 => Some(lane ^ 7),                                            // row_half_mirror
        0x142 => row.checked_sub(1),                                        // row_bcast:15
        0x143 => (lane >= 32).then_some(31),                                // row_bcast:31
        0x150..=0x15f => Some(row + by),  // row_newbcast, row_share
        0x160..=0x16f => Some(lane ^ by), // row_xmask
        _ => return Err(Cause::Unsupported("this DPP control")),
    })
}
