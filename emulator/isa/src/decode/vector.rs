//! The vector ALU formats VOP1, VOP2, VOPC and VOP3, with SDWA.

use arrayvec::ArrayVec;

use super::encoding::{Format, bit, bits};
use super::irregular::irregular;
use super::reader::{FIRST_VGPR, LITERAL, Reader, unmodified};
use super::{known, refuse, shuffle};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{self, Formula};
use crate::instruction::{
    EXEC, Field, LANE_INDEX, Operation, Output, Place, Rest, Scalar, Sgpr, VCC, VectorAlu,
};

pub const SDWA: u32 = 249;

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

fn variant(reader: &Reader, name: &str, clamp: bool) -> Result<Variant, Cause> {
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
    let formula = families::widening(name, reader.has(Feature::OcpFloats))
        .or_else(|| families::vector(&format!("{base}_{types}"), clamp));
    Ok(Variant {
        formula: known(formula)?,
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
    } = variant(reader, name, fields.clamp)?;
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
        // A 16-bit result keeps the register's other half where halves are registers of their own.
        // Elsewhere it zeroes it, except in these forms and in those that `long` marks.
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
    refuse(
        alu.formula.sources.iter().any(|of_type| of_type.is_wide()),
        "SDWA on 64 bits",
    )?;
    for (input, at) in alu.inputs.iter_mut().zip([16, 24]) {
        input.field = select(bits(word, at + 2, at))?;
        (input.sign_extend, input.negate, input.absolute) =
            (bit(word, at + 3), bit(word, at + 4), bit(word, at + 5));
    }
    if alu.formula.result.is_some_and(|result| !result.is_wide()) {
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
    let [word, operands, _] = reader.words;
    let mut fields = long_fields(reader);
    if let Some(operation) = irregular(reader, name, fields)? {
        return Ok(operation);
    }
    let dpp = shuffle::take(reader, &mut fields.sources[0])?;
    let mut alu = build(reader, name, fields, false)?;
    alu.shuffle = dpp.map(|dpp| dpp.shuffle);
    let (mut absolute, mut high) = (bits(word, 10, 8), bits(word, 14, 11));
    let (mut negate, mut scale) = (bits(operands, 31, 29), bits(operands, 28, 27));
    if name.starts_with("bitop3") {
        let truth_table = scale << 6 | absolute << 3 | negate;
        alu.inputs[3].place = Place::Scalar(Scalar::Constant(truth_table.into()));
        (scale, absolute, negate) = (0, 0, 0);
    }
    alu.output.scale = output_scale(scale);
    // With both a value and a flag to write, the flag's register takes the place of those modifiers.
    if alu.formula.flag && alu.formula.result.is_some() {
        alu.flags[0] = Some(reader.destination(bits(word, 14, 8)));
        (absolute, high) = (0, 0);
    }
    if name.starts_with("fmac") {
        high = high & !4 | high >> 1 & 4;
    }
    for (input, at) in alu.inputs.iter_mut().zip(0..3) {
        (input.absolute, input.negate) = (bit(absolute, at), bit(negate, at));
        if bit(high, at) {
            refuse(
                input.of_type.bits != 16,
                "op_sel on an operand that is not 16 bits wide",
            )?;
            input.field = Field::half(true);
        }
    }
    let chooses_half = reader.has(Feature::RegisterHalves)
        || (opcode >= reader.layout.first_long_only && !name.contains("legacy"));
    if chooses_half && alu.formula.result.is_some_and(|result| result.bits == 16) {
        (alu.output.field, alu.output.rest) = (Field::half(bit(high, 3)), Rest::Preserve);
    }
    Ok(Operation::Vector(alu))
}
