//! The vector ALU formats VOP1, VOP2, VOPC and VOP3, with SDWA.

use arrayvec::ArrayVec;

use super::encoding::{Format, bit, bits};
use super::reader::{FIRST_VGPR, LITERAL, Reader, unmodified};
use super::{known, packed, refuse, shuffle};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{self, Formula, Value};
use crate::instruction::{
    CrossLane, EXEC, FIRST_ACCUMULATOR, Field, LANE_INDEX, Operation, Output, Pattern, Place, Rest,
    Sgpr, VCC, VectorAlu,
};

const SDWA: u32 = 249;
const ACCUMULATORS: u32 = FIRST_ACCUMULATOR as u32;

/// The operand fields of an instruction, whatever its format.
#[derive(Clone, Copy)]
pub struct Fields {
    /// Source codes. Where there are only two, a third is VCC.
    pub sources: [u32; 3],
    pub destination: u32,
    pub flags: Sgpr,
    pub clamp: bool,
}

impl Fields {
    pub fn new(first: u32, second: u32, destination: u32) -> Self {
        Self {
            sources: [first, second, VCC.into()],
            destination,
            flags: VCC,
            clamp: false,
        }
    }
}

/// How a mnemonic differs from the one that has its formula.
struct Variant {
    formula: Formula,
    accumulates: bool,
    /// Which source is a literal that takes no operand field.
    literal: Option<usize>,
    writes_exec: bool,
    indexed: u8,
}

fn variant(name: &str, clamp: bool) -> Result<Variant, Cause> {
    let (stem, types) = name.split_once('_').unwrap_or((name, ""));
    let base = match stem {
        "fmac" | "fmaak" | "fmamk" => "fma",
        "mac" | "madak" | "madmk" => "mad",
        "dot2c" | "dot2acc" => "dot2",
        "dot4c" => "dot4",
        "dot8c" => "dot8",
        "cmpx" => "cmp",
        "movrels" | "movreld" | "movrelsd" => "mov",
        other => other,
    };
    Ok(Variant {
        formula: known(families::vector(&format!("{base}_{types}"), clamp))?,
        accumulates: base != stem && stem.ends_with('c'),
        literal: ["mk", "ak"]
            .iter()
            .position(|end| base != stem && stem.ends_with(end))
            .map(|index| index + 1),
        writes_exec: stem == "cmpx",
        indexed: match stem {
            "movrels" => 0b0001,
            "movreld" => 0b1000,
            "movrelsd" => 0b1001,
            _ => 0,
        },
    })
}

/// An operation without modifiers, but for the clamp. `halves` makes bit 7 of a 16-bit operand's
/// register number choose the half, as in gfx11's short formats.
pub fn build(
    reader: &mut Reader,
    name: &str,
    fields: Fields,
    halves: bool,
) -> Result<VectorAlu, Cause> {
    let Variant {
        formula,
        accumulates,
        literal,
        writes_exec,
        indexed,
    } = variant(name, fields.clamp)?;
    let [first, second, third] = fields.sources;
    let codes = match literal {
        Some(1) => [first, LITERAL, second],
        Some(_) => [first, second, LITERAL],
        None if accumulates => [first, second, FIRST_VGPR + fields.destination],
        None => [first, second, third],
    };
    let mut inputs = ArrayVec::new();
    for (code, &of_type) in codes.into_iter().chain([VCC.into()]).zip(formula.sources) {
        let high = halves && of_type.bits == 16 && code >= FIRST_VGPR + 128;
        let mut input = if name.starts_with("mbcnt") && inputs.len() == 2 {
            unmodified(Place::Vector(LANE_INDEX), of_type)
        } else {
            reader.input(code - 128 * u32::from(high), of_type)?
        };
        if high {
            input.field = Field::half(true);
        }
        inputs.push(input);
    }
    let clamp = fields.clamp && formula.result.is_some_and(|result| result.float);
    let mut output = Output {
        register: 0,
        field: Field::WHOLE,
        rest: Rest::Zero,
        scale: 0,
        clamp,
    };
    if let Some(result) = formula.result {
        let high = halves && result.bits == 16 && fields.destination >= 128;
        output.register = reader.vgpr(fields.destination - 128 * u32::from(high), result);
        // On gfx9 only the newer 16-bit instructions keep the other half. `long` sees to the rest of those.
        if result.bits == 16
            && (reader.has(Feature::RegisterHalves) || accumulates || literal.is_some())
        {
            (output.field, output.rest) = (Field::half(high), Rest::Preserve);
        }
    }
    let named = formula.flag && !(writes_exec && reader.has(Feature::CompareWritesOnlyExec));
    let flags = [named.then_some(fields.flags), writes_exec.then_some(EXEC)];
    Ok(VectorAlu {
        formula,
        inputs,
        output,
        flags,
        shuffle: None,
        indexed,
    })
}

/// VOP1, VOP2 and VOPC.
pub fn short(reader: &mut Reader, format: Format, name: &str) -> Result<Operation, Cause> {
    let word = reader.words[0];
    let mut fields = Fields::new(
        bits(word, 8, 0),
        FIRST_VGPR + bits(word, 16, 9),
        bits(word, 24, 17),
    );
    if let Some(operation) = irregular(reader, name, fields)? {
        return Ok(operation);
    }
    if fields.sources[0] == SDWA && reader.has(Feature::SubDword) {
        return sub_dword(reader, format, name, fields).map(Operation::Vector);
    }
    let dpp = shuffle::take(reader, &mut fields.sources[0])?;
    let mut alu = build(reader, name, fields, reader.has(Feature::RegisterHalves))?;
    if let Some(dpp) = dpp {
        for (input, at) in alu.inputs.iter_mut().zip([0, 2]) {
            (input.negate, input.absolute) = (bit(dpp.modifiers, at), bit(dpp.modifiers, at + 1));
        }
        alu.shuffle = Some(dpp.shuffle);
    }
    Ok(Operation::Vector(alu))
}

fn sub_dword(
    reader: &mut Reader,
    format: Format,
    name: &str,
    mut fields: Fields,
) -> Result<VectorAlu, Cause> {
    let word = reader.extension()?;
    let select = |code: u32| match code as u8 {
        byte @ 0..4 => Ok(Field {
            shift: 8 * byte,
            bits: 8,
        }),
        half @ 4..6 => Ok(Field::half(half == 5)),
        6 => Ok(Field::WHOLE),
        _ => Err(Cause::Unsupported("this SDWA selector")),
    };
    fields.sources[0] = bits(word, 7, 0) + if bit(word, 23) { 0 } else { FIRST_VGPR };
    fields.sources[1] -= if bit(word, 31) { FIRST_VGPR } else { 0 };
    match format {
        Format::Vopc if bit(word, 15) => fields.flags = reader.destination(bits(word, 14, 8)),
        Format::Vopc => {}
        _ => fields.clamp = bit(word, 13),
    }
    let mut alu = build(reader, name, fields, false)?;
    let mut types = alu.formula.sources.iter().chain(&alu.formula.result);
    refuse(types.any(|of_type| of_type.is_wide()), "SDWA on 64 bits")?;
    for (input, at) in alu.inputs.iter_mut().zip([16, 24]) {
        input.field = select(bits(word, at + 2, at))?;
        (input.sign_extend, input.negate, input.absolute) =
            (bit(word, at + 3), bit(word, at + 4), bit(word, at + 5));
    }
    if format != Format::Vopc {
        alu.output.field = select(bits(word, 10, 8))?;
        alu.output.rest =
            [Rest::Zero, Rest::SignExtend, Rest::Preserve, Rest::Zero][bits(word, 12, 11) as usize];
        alu.output.scale = output_scale(bits(word, 15, 14));
    }
    Ok(alu)
}

fn output_scale(code: u32) -> i8 {
    [0, 1, 2, -1][code as usize]
}

/// The fields that VOP3 and VOP3P have in common.
pub fn long_fields(reader: &Reader) -> Fields {
    let [word, operands, _] = reader.words;
    Fields {
        sources: [
            bits(operands, 8, 0),
            bits(operands, 17, 9),
            bits(operands, 26, 18),
        ],
        destination: bits(word, 7, 0),
        flags: reader.destination(bits(word, 7, 0)),
        clamp: bit(word, 15),
    }
}

/// VOP3.
pub fn long(reader: &mut Reader, opcode: u32, name: &str) -> Result<Operation, Cause> {
    const FIRST_GFX9_VOP3_ONLY: u32 = 0x1c0;
    let [word, operands, _] = reader.words;
    let mut fields = long_fields(reader);
    if let Some(operation) = irregular(reader, name, fields)? {
        return Ok(operation);
    }
    let dpp = shuffle::take(reader, &mut fields.sources[0])?;
    let mut alu = build(reader, name, fields, false)?;
    alu.shuffle = dpp.map(|dpp| dpp.shuffle);
    alu.output.scale = output_scale(bits(operands, 28, 27));
    let (mut absolute, mut high) = (bits(word, 10, 8), bits(word, 14, 11));
    // With both a value and a flag to write, the flag's register takes the place of those modifiers.
    if alu.formula.flag && alu.formula.result.is_some() {
        alu.flags[0] = Some(reader.destination(bits(word, 14, 8)));
        (absolute, high) = (0, 0);
    }
    if name.starts_with("fmac") {
        high = high & !4 | high >> 1 & 4;
    }
    for (input, at) in alu.inputs.iter_mut().zip(0..3) {
        (input.absolute, input.negate) = (bit(absolute, at), bit(operands, 29 + at));
        if bit(high, at) {
            refuse(
                input.of_type.bits != 16,
                "op_sel on an operand that is not 16 bits wide",
            )?;
            input.field = Field::half(true);
        }
    }
    let chooses_half = reader.has(Feature::RegisterHalves)
        || (opcode >= FIRST_GFX9_VOP3_ONLY && !name.contains("legacy"));
    if chooses_half && alu.formula.result.is_some_and(|result| result.bits == 16) {
        (alu.output.field, alu.output.rest) = (Field::half(bit(high, 3)), Rest::Preserve);
    }
    Ok(Operation::Vector(alu))
}

/// Instructions that are not a formula over each lane's own operands.
fn irregular(reader: &mut Reader, name: &str, fields: Fields) -> Result<Option<Operation>, Cause> {
    let Fields {
        sources: [first, second, third],
        destination,
        ..
    } = fields;
    let operation = match name {
        "nop" | "pipeflush" | "clrexcp" => Operation::Nothing,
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
