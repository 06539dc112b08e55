//! The memory formats: SMEM, FLAT with its global and scratch forms, and MUBUF.

use super::encoding::{Format, bit, bits};
use super::reader::Reader;
use super::{known, refuse};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{Value, atomic};
use crate::instruction::{
    Access, Address, DISCARD, Delivery, Field, Operation, STAGING, Scalar, ScalarMemory, Sgpr,
    System, VectorMemory,
};

/// The size in bytes that a mnemonic's type names, in either family's spelling.
pub fn size(of_type: &str) -> Option<u8> {
    match of_type {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" => Some(4),
        _ => match of_type.strip_prefix("dwordx") {
            Some(words) => words.parse::<u8>().ok()?.checked_mul(4),
            None => u8::try_from(
                of_type
                    .strip_prefix(['b', 'u', 'i', 'f'])?
                    .parse::<u16>()
                    .ok()?
                    / 8,
            )
            .ok(),
        },
    }
}

/// SMEM.
pub fn scalar(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, second, _] = reader.words;
    let data = reader.destination(bits(word, 12, 6));
    if matches!(name, "memtime" | "memrealtime") {
        return Ok(Operation::System(System::ReadClock {
            destination: data,
            wide: true,
            real_time: name != "memtime",
        }));
    }
    if ["dcache_", "gl1_inv", "atc_probe"]
        .iter()
        .any(|start| name.starts_with(start))
    {
        return Ok(Operation::System(System::Fence));
    }
    let (verb, of_type) = known(name.trim_start_matches("buffer_").split_once('_'))?;
    known(matches!(verb, "load" | "store").then_some(()))?;
    let immediate = i64::from((second << 11) as i32 >> 11);
    let flags = reader.layout.scalar_offsets;
    let (offset, register) =
        match flags.map(|(constant, register)| (bit(word, constant), bit(word, register))) {
            None | Some((true, true)) => (immediate, Some(bits(second, 31, 25))),
            Some((true, false)) => (immediate, None),
            Some((false, true)) => (0, Some(bits(second, 31, 25))),
            Some((false, false)) => (0, Some(bits(second, 6, 0))),
        };
    Ok(Operation::ScalarMemory(ScalarMemory {
        base: 2 * bits(word, 5, 0) as Sgpr,
        buffer: name.starts_with("buffer_"),
        offset,
        register_offset: register.map_or(Ok(Scalar::Constant(0)), |code| {
            reader.scalar(code, u32::TYPE)
        })?,
        data,
        words: known(size(of_type))? / 4,
        store: verb == "store",
    }))
}

/// The registers that an access takes its data from and leaves its result in.
#[derive(Clone, Copy)]
pub struct Data {
    pub first: u32,
    /// An atomic's second operand. Where the format has no field for it, it follows the first.
    pub second: Option<u32>,
    pub result: u32,
    /// Makes an atomic return the old value.
    pub returns: bool,
    /// A load passes a cache by.
    pub fresh: bool,
}

/// A load or a store, from the rest of its mnemonic: `ubyte_d16_hi`, `d16_hi_u8`, `dwordx2`.
pub fn transfer(reader: &mut Reader, store: bool, rest: &str, data: Data) -> Result<Access, Cause> {
    let mut types = rest
        .split('_')
        .filter(|part| !matches!(*part, "d16" | "hi"));
    let of_type = known(types.next())?;
    known(types.next().is_none().then_some(()))?;
    let (bytes, high) = (known(size(of_type))?, rest.contains("hi"));
    let words = bytes.div_ceil(4);
    let register = reader.vgprs(if store { data.first } else { data.result }, words.into());
    Ok(match (store, bytes) {
        (true, 4..) => Access::Store { register, words },
        (false, 4..) => Access::Load { register, words },
        (true, _) => Access::StorePart {
            register,
            bytes,
            high,
        },
        (false, _) => Access::LoadPart {
            register,
            bytes,
            signed: matches!(of_type, "sbyte" | "sshort" | "i8" | "i16"),
            field: if rest.contains("d16") {
                Field::half(high)
            } else {
                Field::WHOLE
            },
        },
    })
}

/// An atomic, from the rest of its mnemonic: `smin_x2`, `min_i64`, `pk_add_f16`.
pub fn read_modify_write(reader: &mut Reader, rest: &str, data: Data) -> Result<Access, Cause> {
    let (operation, of_type) = rest.rsplit_once('_').unwrap_or((rest, "u32"));
    let (operation, letter) = match operation {
        "smin" | "smax" => (&operation[1..], 'i'),
        "umin" | "umax" => (&operation[1..], 'u'),
        _ => (operation, known(of_type.chars().next())?),
    };
    let wide = matches!(&of_type[1..], "2" | "64");
    let update = known(atomic::lookup(operation, letter, wide))?;
    let words = 1 + u32::from(wide);
    let operands = [data.first, data.second.unwrap_or(data.first + words)];
    Ok(Access::Atomic {
        update,
        wide,
        operands: operands.map(|register| reader.vgprs(register, words as usize)),
        old: data
            .returns
            .then(|| reader.vgprs(data.result, words as usize)),
    })
}

pub fn single(
    reader: &mut Reader,
    address: Address,
    name: &str,
    data: Data,
) -> Result<Operation, Cause> {
    let access = match known(name.split_once('_'))? {
        ("load", rest) => transfer(reader, false, rest, data)?,
        ("store", rest) => transfer(reader, true, rest, data)?,
        ("atomic", rest) => read_modify_write(reader, rest, data)?,
        _ => return Err(Cause::UnknownInstruction),
    };
    Ok(Operation::VectorMemory(VectorMemory {
        address,
        access,
        second: None,
        polls: (data.returns || data.fresh) && !name.starts_with("store"),
    }))
}

/// FLAT, GLOBAL and SCRATCH.
pub fn flat(reader: &mut Reader, format: Format, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let (layout, flagged) = (reader.layout, reader.has(Feature::ScratchAddressFlag));
    let offset = if format == Format::Flat {
        bits(word, 11, 0) as i32
    } else {
        (word << 19) as i32 >> 19
    };
    let base = Some(reader.destination(bits(operands, 22, 16)))
        .filter(|&base| !matches!(base, 127 | DISCARD));
    let vector = bits(operands, 7, 0);
    let address = match (format, base) {
        (Format::Scratch, _) => Address::Private {
            base: base.map_or(Scalar::Constant(0), Scalar::Register),
            index: if flagged {
                reader.flag(layout.scratch_vector)
            } else {
                base.is_none()
            }
            .then(|| reader.vgprs(vector, 1)),
            offset,
        },
        (Format::Global, Some(base)) => Address::Based {
            base,
            index: reader.vgprs(vector, 1),
            offset,
        },
        _ => Address::Flat {
            pointer: reader.vgprs(vector, 2),
            offset,
        },
    };
    let file = reader.register_file(55);
    let returns = reader.flag(layout.flat_returns);
    let data = Data {
        first: file + bits(operands, 15, 8),
        second: None,
        result: file + bits(operands, 31, 24),
        returns,
        fresh: reader.has_flag(layout.flat_scope),
    };
    // A bit sends a load into LDS. On chips where it flags a scratch address instead, the mnemonic says so.
    if name.contains("_lds_") || (!flagged && reader.has_flag(layout.flat_to_lds)) {
        return into_lds(reader, address, &name.replace("_lds", ""), offset as u32);
    }
    single(reader, address, name, data)
}

fn into_lds(
    reader: &mut Reader,
    address: Address,
    name: &str,
    offset: u32,
) -> Result<Operation, Cause> {
    let staging = u32::from(STAGING);
    let data = Data {
        first: staging,
        second: None,
        result: staging,
        returns: false,
        fresh: false,
    };
    let access = transfer(reader, false, known(name.strip_prefix("load_"))?, data)?;
    let load = VectorMemory {
        address,
        access,
        second: None,
        polls: false,
    };
    Ok(Operation::LoadAndDeliver(
        load,
        Delivery::IntoLds { offset },
    ))
}

/// MUBUF.
pub fn buffer(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    if name.contains("inv") || name.starts_with("wb") {
        return Ok(Operation::System(System::Fence));
    }
    refuse(
        name.contains("format"),
        "access to images and typed buffers",
    )?;
    let layout = reader.layout;
    refuse(
        reader.has_flag(layout.buffer_status),
        "a load with a status",
    )?;
    let (has_byte, has_index) = (
        reader.flag(layout.buffer_byte),
        reader.flag(layout.buffer_index),
    );
    let vector = bits(operands, 7, 0);
    let address = Address::Buffer {
        descriptor: 4 * bits(operands, 20, 16) as Sgpr,
        base: reader.scalar(bits(operands, 31, 24), u32::TYPE)?,
        index: has_index.then(|| reader.vgprs(vector, 1)),
        byte: has_byte.then(|| reader.vgprs(vector + u32::from(has_index), 1)),
        offset: bits(word, 11, 0),
    };
    if reader.has_flag(layout.buffer_to_lds) {
        return into_lds(reader, address, name, bits(word, 11, 0));
    }
    let register = reader.register_file(55) + bits(operands, 15, 8);
    single(
        reader,
        address,
        name,
        Data {
            first: register,
            second: None,
            result: register,
            returns: bit(word, 14),
            fresh: reader.has_flag(layout.buffer_scope),
        },
    )
}
