//! The second step of loads that go straight into LDS, or transpose what they read.

use super::spaces::{Lds, Space};
use crate::instruction::{Access, Delivery, M0, Place};
use crate::wave::Wave;
use crate::{Cause, lanes};

/// `load` has left the data in its registers.
pub fn deliver(
    wave: &mut Wave,
    lds: &mut [u8],
    load: Access,
    delivery: Delivery,
) -> Result<(), Cause> {
    let (register, words) = match load {
        Access::Load { register, words } => (register, usize::from(words)),
        Access::LoadPart { register, .. } => (register, 1),
        _ => return Err(Cause::UnknownInstruction),
    };
    match delivery {
        Delivery::IntoLds { offset } => {
            let start = u64::from(wave.word(M0) & 0x3_ffff) + u64::from(offset);
            for lane in lanes::each(wave.exec()) {
                for word in 0..words {
                    // Three words take the room of four.
                    let address = start + 4 * (lane * words.next_power_of_two() + word) as u64;
                    let value = wave.vectors[usize::from(register) + word][lane];
                    Lds(lds).store(lane, address, [value])?;
                }
            }
        }
        Delivery::Transposed { element_bits } => {
            if wave.exec() != wave.all_lanes {
                return Err(Cause::Unsupported("a transposing read with inactive lanes"));
            }
            let per_lane = 32 * words / element_bits;
            let spots =
                || (0..wave.lanes()).flat_map(|lane| (0..per_lane).map(move |row| (lane, row)));
            let moved: Vec<_> = spots()
                .map(|(lane, row)| {
                    let in_tile = 16 * row + lane % 16;
                    let from = (
                        lane / 16 * 16 + in_tile / per_lane,
                        in_tile % per_lane * element_bits,
                    );
                    (
                        (lane, row * element_bits),
                        wave.field(Place::Vector(register), from, element_bits),
                    )
                })
                .collect();
            for (spot, element) in moved {
                wave.set_field(register, spot, element_bits, element);
            }
        }
    }
    Ok(())
}
