//! From machine code to `Operation`s.

mod conversion;
mod data_share;
pub mod encoding;
mod irregular;
mod matrix;
mod memory;
mod opcodes;
mod packed;
mod reader;
mod scalar;
mod shuffle;
mod vector;

use crate::Cause;
use crate::chips::Chip;
use crate::instruction::{Control, Operation};
use encoding::{Format, classify};
use reader::Reader;

/// The longest instruction, in words.
pub const MAX_WORDS: usize = 3;

/// What decoding depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub chip: &'static Chip,
    pub wave64: bool,
}

pub struct Decoded {
    pub operation: Operation,
    pub words: usize,
    /// One more than the highest vector register that it names.
    pub vector_registers: usize,
}

/// Decodes the instruction at `address`. One that cannot be executed becomes an operation that faults,
/// since it may never be reached.
pub fn decode(target: Target, address: u64, words: [u32; MAX_WORDS]) -> Decoded {
    let mut reader = Reader::new(target, address, words);
    let operation =
        operation(&mut reader).unwrap_or_else(|cause| Operation::Control(Control::Fault(cause)));
    Decoded {
        operation,
        words: reader.length,
        vector_registers: reader.vector_registers,
    }
}

pub fn mnemonic(chip: &'static Chip, first_word: u32) -> Option<&'static str> {
    let (format, opcode) = classify(chip, first_word)?;
    opcodes::mnemonic(chip, format, opcode)
}

fn operation(reader: &mut Reader) -> Result<Operation, Cause> {
    use Format::*;
    let chip = reader.target.chip;
    let (format, opcode) = known(classify(chip, reader.words[0]))?;
    reader.length = if matches!(
        format,
        Sop1 | Sop2 | Sopc | Sopk | Sopp | Vop1 | Vop2 | Vopc
    ) {
        1
    } else {
        2
    };
    let mnemonic = known(opcodes::mnemonic(chip, format, opcode))?;
    let (_, name) = known(mnemonic.split_once('_'))?;
    match format {
        Sop1 | Sop2 | Sopc => scalar::alu(reader, format, name),
        Sopk => scalar::with_constant(reader, name),
        Sopp => scalar::control(reader, name),
        Smem => memory::scalar(reader, name),
        Vop1 | Vop2 | Vopc => vector::short(reader, format, name),
        Vop3 if conversion::is_packing(name) => conversion::packing(reader, name),
        Vop3 => vector::long(reader, opcode, name),
        Vop3p if name == "mfma_ld_scale_b32" => matrix::scales(reader),
        Vop3p if name.contains("mfma") || name.starts_with("wmma") => matrix::product(reader, name),
        Vop3p => packed::packed(reader, name),
        Vopd => packed::dual(reader, name),
        Ds => data_share::access(reader, name),
        Flat | Global | Scratch => memory::flat(reader, format, name),
        Mubuf => memory::buffer(reader, name),
        Mtbuf | Mimg => Err(Cause::Unsupported("access to images and typed buffers")),
    }
}

fn known<T>(found: Option<T>) -> Result<T, Cause> {
    found.ok_or(Cause::UnknownInstruction)
}

fn refuse(present: bool, what: &'static str) -> Result<(), Cause> {
    if present {
        Err(Cause::Unsupported(what))
    } else {
        Ok(())
    }
}

/// An instruction's length in words, or why it cannot be executed.
pub fn length(chip: &'static Chip, words: [u32; MAX_WORDS]) -> Result<usize, Cause> {
    let mut reader = Reader::new(
        Target {
            chip,
            wave64: chip.wave_size() == 64,
        },
        0,
        words,
    );
    operation(&mut reader).map(|_| reader.length)
}
