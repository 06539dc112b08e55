//! Instructions that move words between lanes.

use crate::instruction::{CrossLane, Pattern, Scalar, Vgpr};
use crate::lanes::{self, Lanes};
use crate::wave::Wave;

#[inline(always)]
pub fn execute(wave: &mut Wave, operation: &CrossLane, within_halves: bool) {
    let exec = wave.exec();
    let lane_in = |wave: &Wave, lane: Scalar| wave.read(lane) as usize & (wave.lanes() - 1);

    let reach = if within_halves { 31 } else { 63 };
    let addressed = |wave: &Wave, address: Vgpr, offset: u32, lane: usize| {
        lane & !reach
            | wave.vectors[usize::from(address)][lane].wrapping_add(offset) as usize >> 2 & reach
    };
    match *operation {
        CrossLane::Read {
            destination,
            source,
            lane,
        } => {
            let lane = lane.map_or(lanes::each(exec).next().unwrap_or(0), |lane| {
                lane_in(wave, lane)
            });
            wave.write(
                destination,
                wave.vectors[usize::from(source)][lane].into(),
                false,
            );
        }
        CrossLane::Write {
            destination,
            source,
            lane,
        } => {
            let lane = lane_in(wave, lane);
            wave.vectors[usize::from(destination)][lane] = wave.read(source) as u32;
        }
        CrossLane::Gather {
            destination,
            source,
            ref pattern,
            reads_inactive,
            zero_fill,
        } => {
            let words = wave.vectors[usize::from(source)];
            for lane in lanes::each(exec) {
                let from = match *pattern {
                    Pattern::ByteAddress { address, offset } => {
                        addressed(wave, address, offset, lane)
                    }
                    Pattern::Swizzle(control) => swizzled(control.into(), lane),
                    Pattern::OtherHalf => lane ^ 32,
                    Pattern::Rows { selectors, across } => {
                        let column =
                            wave.read(selectors[lane / 8 % 2]) as usize >> (4 * (lane % 8)) & 15;
                        (lane & !15 | column) ^ if across { 16 } else { 0 }
                    }
                };
                let readable = reads_inactive || exec >> from & 1 != 0;
                if readable || zero_fill {
                    wave.vectors[usize::from(destination)][lane] =
                        if readable { words[from] } else { 0 };
                }
            }
        }
        CrossLane::SwapRows {
            registers,
            row_lanes,
            reads_inactive,
            zero_fill,
        } => {
            let old = registers.map(|register| wave.vectors[usize::from(register)]);
            for lane in lanes::each(exec) {
                let (written, from) = (usize::from(lane & row_lanes == 0), lane ^ row_lanes);
                let readable = reads_inactive || exec >> from & 1 != 0;
                if readable || zero_fill {
                    wave.vectors[usize::from(registers[written])][lane] =
                        if readable { old[1 - written][from] } else { 0 };
                }
            }
        }
        CrossLane::Scatter {
            destination,
            source,
            address,
            offset,
        } => {
            let mut words = Lanes::default();
            for lane in lanes::each(exec) {
                words[addressed(wave, address, offset, lane)] =
                    wave.vectors[usize::from(source)][lane];
            }
            wave.selection
                .copy(exec, &words, &mut wave.vectors[usize::from(destination)]);
        }
    }
}

/// The lane that `ds_swizzle_b32` reads. It never leaves a group of 32.
fn swizzled(control: usize, lane: usize) -> usize {
    let [low, middle, high] = [0, 5, 10].map(|shift| control >> shift & 31);
    let within = match control >> 12 {
        0..=7 => (lane & low | middle) ^ high,
        8..=11 => lane & !3 | control >> (2 * (lane & 3)) & 3,
        12 | 13 => {
            let rotated = if high & 1 == 0 {
                lane + middle
            } else {
                lane + 32 - middle
            };
            lane & low | rotated & !low
        }
        _ => (lane as u8).reverse_bits() as usize >> 3 >> low.count_ones() | lane & low,
    };
    lane & 32 | within & 31
}
