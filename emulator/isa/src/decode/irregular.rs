//! Vector instructions that are not a formula over each lane's own operands.

use super::encoding::bit;
use super::reader::{FIRST_VGPR, Reader};
use super::vector::{Fields, SDWA, build};
use super::{packed, shuffle};
use crate::Cause;
use crate::chips::Feature;
use crate::families::Value;
use crate::instruction::{CrossLane, FIRST_ACCUMULATOR, Operation, Pattern};

const ACCUMULATORS: u32 = FIRST_ACCUMULATOR as u32;

pub fn irregular(
    reader: &mut Reader,
    name: &str,
    fields: Fields,
) -> Result<Option<Operation>, Cause> {
    let Fields {
        sources: [first, second, third],
        destination,
        ..
    } = fields;
    let operation = match name {
        "nop" | "pipeflush" | "clrexcp" => {
            // These do nothing, but their unused source field can still announce an SDWA or DPP word.
            if first == SDWA && reader.has(Feature::SubDword) {
                reader.extension()?;
            }
            shuffle::take(reader, &mut { first })?;
            Operation::Nothing
        }
        "readfirstlane_b32" | "readlane_b32" => Operation::CrossLane(CrossLane::Read {
            destination: reader.destination(destination),
            source: reader.vector_source(first, 1)?,
            lane: (name == "readlane_b32")
                .then(|| reader.scalar(second, u32::TYPE))
                .transpose()?,
        }),
        "writelane_b32" => Operation::CrossLane(CrossLane::Write {
            destination: reader.vgprs(destination, 1),
            source: reader.scalar(first, u32::TYPE)?,
            lane: reader.scalar(second, u32::TYPE)?,
        }),
        "permlane64_b32" if !reader.target.wave64 => Operation::Nothing,
        "permlane64_b32" => Operation::CrossLane(CrossLane::Gather {
            destination: reader.vgprs(destination, 1),
            source: reader.vector_source(first, 1)?,
            pattern: Pattern::OtherHalf,
            reads_inactive: true,
            zero_fill: false,
        }),
        "permlane16_b32" | "permlanex16_b32" => Operation::CrossLane(CrossLane::Gather {
            destination: reader.vgprs(destination, 1),
            source: reader.vector_source(first, 1)?,
            pattern: Pattern::Rows {
                selectors: [
                    reader.scalar(second, u32::TYPE)?,
                    reader.scalar(third, u32::TYPE)?,
                ],
                across: name == "permlanex16_b32",
            },
            reads_inactive: bit(reader.words[0], 11),
            zero_fill: bit(reader.words[0], 12),
        }),
        "permlane16_swap_b32" | "permlane32_swap_b32" => {
            // The short format has no room for these two bits.
            let option = |at| reader.length == 2 && reader.flag(at);
            let (reads_inactive, zero_fill) = (option(11), option(12));
            Operation::CrossLane(CrossLane::SwapRows {
                registers: [
                    reader.vgprs(destination, 1),
                    reader.vector_source(first, 1)?,
                ],
                row_lanes: if name.contains("16") { 16 } else { 32 },
                reads_inactive,
                zero_fill,
            })
        }
        "swap_b32" | "swap_b16" => {
            let other = reader.vector_source(first, 1)?.into();
            let copy = if name == "swap_b32" {
                "mov_b32"
            } else {
                "mov_b16"
            };
            let mut moving = |from: u32, to: u32| {
                build(reader, copy, Fields::new(FIRST_VGPR + from, 0, to), true)
            };
            Operation::Pair(Box::new([
                moving(other, destination)?,
                moving(destination, other)?,
            ]))
        }
        "accvgpr_mov_b32" => {
            let fields = Fields::new(first | FIRST_VGPR, 0, destination);
            accumulator_move(reader, fields, true, true)?
        }
        "pk_fmac_f16" => packed::accumulating(reader, fields)?,
        _ => return Ok(None),
    };
    Ok(Some(operation))
}

/// A move from or to an accumulation register.
pub fn accumulator_move(
    reader: &mut Reader,
    mut fields: Fields,
    from: bool,
    to: bool,
) -> Result<Operation, Cause> {
    fields.sources[0] += ACCUMULATORS * u32::from(from);
    fields.destination += ACCUMULATORS * u32::from(to);
    build(reader, "mov_b32", fields, false).map(Operation::Vector)
}
