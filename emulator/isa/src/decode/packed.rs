//! VOP3P and VOPD, most of which are a pair of ordinary operations.

use super::encoding::{Format, bit, bits};
use super::irregular::accumulator_move;
use super::reader::{FIRST_VGPR, Reader};
use super::vector::{Fields, build, long_fields};
use super::{known, opcodes, refuse, shuffle};
use crate::Cause;
use crate::families::{Half, Value};
use crate::instruction::{Field, Operation, Place, Rest, Scalar, VectorAlu};

/// For the low and the high half of the result, a bit for each source.
#[derive(Clone, Copy)]
struct Modifiers {
    takes_high: [u32; 2],
    negates: [u32; 2],
}

/// VOP3P.
pub fn packed(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let mut fields = long_fields(reader);
    let modifiers = Modifiers {
        takes_high: [
            bits(word, 13, 11),
            bits(operands, 28, 27) | bits(word, 14, 14) << 2,
        ],
        negates: [bits(operands, 31, 29), bits(word, 10, 8)],
    };
    let dpp = shuffle::take(reader, &mut fields.sources[0])?;
    let mut alu = match name.strip_prefix("pk_") {
        Some(name) => {
            refuse(dpp.is_some(), "DPP on packed operands")?;
            return halves(reader, name, fields, modifiers);
        }
        None if name.starts_with("accvgpr_") => {
            let reads = name.starts_with("accvgpr_read");
            return accumulator_move(reader, fields, reads, !reads);
        }
        None if name.starts_with("fma_mix") => mixed(reader, name, fields, modifiers)?,
        None => dot(reader, name, fields, modifiers)?,
    };
    alu.shuffle = dpp.map(|dpp| dpp.shuffle);
    Ok(Operation::Vector(alu))
}

/// `v_pk_fmac_f16`, which has a short format.
pub fn accumulating(reader: &mut Reader, fields: Fields) -> Result<Operation, Cause> {
    halves(
        reader,
        "fmac_f16",
        fields,
        Modifiers {
            takes_high: [0, 0b111],
            negates: [0, 0],
        },
    )
}

fn halves(
    reader: &mut Reader,
    name: &str,
    fields: Fields,
    modifiers: Modifiers,
) -> Result<Operation, Cause> {
    let mut half = |half: usize| {
        let (mut fields, mut takes_high) = (fields, modifiers.takes_high[half]);
        // A packed move takes each half of its result from a source of its own.
        if name == "mov_b32" {
            (fields.sources[0], takes_high) =
                (fields.sources[half], modifiers.takes_high[0] >> half);
        }
        let mut alu = build(reader, name, fields, false)?;
        let short = name.ends_with("16");
        for (input, at) in alu.inputs.iter_mut().zip(0..) {
            input.negate = input.of_type.float && bit(modifiers.negates[half], at);
            match (bit(takes_high, at), short, &mut input.place) {
                (false, ..) => {}
                (true, true, _) => input.field = Field::half(true),
                (true, false, Place::Vector(register)) => {
                    *register = reader.vgprs(u32::from(*register) + 1, 1)
                }
                (true, false, Place::Scalar(Scalar::Register(register))) => *register += 1,
                (true, false, Place::Scalar(Scalar::Constant(value))) => *value >>= 32,
            }
        }
        if short {
            (alu.output.field, alu.output.rest) = (Field::half(half == 1), Rest::Preserve);
        } else {
            alu.output.register = reader.vgprs(fields.destination + half as u32, 1);
        }
        Ok(alu)
    };
    Ok(Operation::Pair(Box::new([half(0)?, half(1)?])))
}

/// Each source is a 32-bit float or either half of a register. The modifier fields change their meaning.
fn mixed(
    reader: &mut Reader,
    name: &str,
    fields: Fields,
    modifiers: Modifiers,
) -> Result<VectorAlu, Cause> {
    let Modifiers {
        takes_high: [high, is_half],
        negates: [negate, absolute],
    } = modifiers;
    let mut alu = build(reader, name, fields, false)?;
    for (input, at) in alu.inputs.iter_mut().zip(0..) {
        if bit(is_half, at) {
            input.place = reader.input(fields.sources[at as usize], Half::TYPE)?.place;
            (input.field, input.from_half) = (Field::half(bit(high, at)), true);
        }
        (input.negate, input.absolute) = (bit(negate, at), bit(absolute, at));
    }
    if name.ends_with("f16") {
        (alu.output.field, alu.output.rest) =
            (Field::half(name == "fma_mixhi_f16"), Rest::Preserve);
    }
    Ok(alu)
}

fn dot(
    reader: &mut Reader,
    name: &str,
    fields: Fields,
    modifiers: Modifiers,
) -> Result<VectorAlu, Cause> {
    let Modifiers {
        takes_high: [low, high],
        negates: [negate_low, negate_high],
    } = modifiers;
    refuse(low != 0 || high & 3 != 3, "op_sel on a dot product")?;
    if name.contains("_iu") {
        let signs = [0, 1]
            .map(|at| if bit(negate_low, at) { "i" } else { "u" })
            .concat();
        return build(reader, &name.replace("iu", &signs), fields, false);
    }
    refuse(
        (negate_low | negate_high) & 3 != 0,
        "negation within a dot product",
    )?;
    let mut alu = build(reader, name, fields, false)?;
    for (input, code) in alu.inputs.iter_mut().zip(fields.sources) {
        if input.of_type.float {
            input.negate = bit(negate_low, 2);
        } else if name.ends_with("_f16") {
            input.place = reader.input(code, Half::TYPE)?.place;
        }
    }
    Ok(alu)
}

/// VOPD. The opcode table has named the second half.
pub fn dual(reader: &mut Reader, second_name: &str) -> Result<Operation, Cause> {
    let [first, second, _] = reader.words;
    let first_name = known(opcodes::mnemonic(
        reader.target.chip,
        Format::Vopd,
        bits(first, 25, 22),
    ))?;
    let mut half = |name: &str, word: u32, destination: u32| {
        let fields = Fields::new(
            bits(word, 8, 0),
            FIRST_VGPR + bits(word, 16, 9),
            destination,
        );
        build(reader, known(name.split_once("dual_"))?.1, fields, false)
    };
    // One destination is even and the other odd.
    let destination = bits(second, 31, 24);
    let other = bits(second, 23, 17) << 1 | !destination & 1;
    Ok(Operation::Pair(Box::new([
        half(first_name, first, destination)?,
        half(second_name, second, other)?,
    ])))
}
