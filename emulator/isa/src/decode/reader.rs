//! Decodes operand fields, and keeps track of the instruction's length and registers.

use std::f64::consts::TAU;

use super::encoding::{Layout, bit, layout};
use super::{MAX_WORDS, Target};
use crate::chips::Feature;
use crate::families::{Float, Half, Type, Value};
use crate::instruction::{
    DISCARD, FIRST_ACCUMULATOR, Field, Input, M0, Place, SCC, Scalar, Sgpr, Vgpr,
};
use crate::{Cause, LDS_APERTURE, SCRATCH_APERTURE};

/// Source codes from here on are vector registers.
pub const FIRST_VGPR: u32 = 256;
pub const LITERAL: u32 = 255;

/// One instruction, while it is decoded.
pub struct Reader {
    pub target: Target,
    pub layout: &'static Layout,
    address: u64,
    pub words: [u32; MAX_WORDS],
    /// The instruction's words so far. A literal, SDWA or DPP adds one.
    pub length: usize,
    literal: Option<u32>,
    pub vector_registers: usize,
}

impl Reader {
    pub fn new(target: Target, address: u64, words: [u32; MAX_WORDS]) -> Self {
        Self {
            target,
            layout: layout(target.chip),
            address,
            words,
            length: 1,
            literal: None,
            vector_registers: 0,
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.chip.has(feature)
    }

    /// A bit of the first two words.
    pub fn flag(&self, index: u32) -> bool {
        bit(self.words[index as usize / 32], index % 32)
    }

    /// A bit that some families lack, and that is then never set.
    pub fn has_flag(&self, index: Option<u32>) -> bool {
        index.is_some_and(|index| self.flag(index))
    }

    /// The number of the first register in the file that a bit chooses.
    pub fn register_file(&self, accumulators: u32) -> u32 {
        if self.flag(accumulators) && self.has(Feature::Accumulators) {
            FIRST_ACCUMULATOR.into()
        } else {
            0
        }
    }

    pub fn next_address(&self) -> u64 {
        self.address.wrapping_add(4 * self.length as u64)
    }

    /// Takes one more word into the instruction.
    pub fn extension(&mut self) -> Result<u32, Cause> {
        let word = *self
            .words
            .get(self.length)
            .ok_or(Cause::Unsupported("a literal beside DPP"))?;
        self.length += 1;
        Ok(word)
    }

    /// The constant that follows the instruction. All its operands share it.
    pub fn literal(&mut self) -> Result<u32, Cause> {
        let literal = match self.literal {
            Some(literal) => literal,
            None => self.extension()?,
        };
        self.literal = Some(literal);
        Ok(literal)
    }

    /// Notes that the instruction uses `count` registers from `first`.
    pub fn vgprs(&mut self, first: u32, count: usize) -> Vgpr {
        self.vector_registers = self.vector_registers.max(first as usize + count);
        first as Vgpr
    }

    pub fn vgpr(&mut self, first: u32, of_type: Type) -> Vgpr {
        self.vgprs(first, 1 + usize::from(of_type.is_wide()))
    }

    /// A source that must be a vector register.
    pub fn vector_source(&mut self, code: u32, count: usize) -> Result<Vgpr, Cause> {
        let first = code
            .checked_sub(FIRST_VGPR)
            .ok_or(Cause::Unsupported("a scalar in place of a vector register"))?;
        Ok(self.vgprs(first, count))
    }

    pub fn destination(&self, code: u32) -> Sgpr {
        match code & 0x7f {
            register if register == self.layout.null => DISCARD,
            register if register == self.layout.m0 => M0,
            register => register as Sgpr,
        }
    }

    pub fn scalar(&mut self, code: u32, of_type: Type) -> Result<Scalar, Cause> {
        const APERTURE_END: u64 = u32::MAX as u64;
        Ok(Scalar::Constant(match code {
            0..128 if self.destination(code) == DISCARD => 0,
            0..128 => return Ok(Scalar::Register(self.destination(code))),
            128..=192 => u64::from(code - 128),
            193..=208 => u64::from(code - 192).wrapping_neg(),
            235 => LDS_APERTURE,
            236 => LDS_APERTURE + APERTURE_END,
            237 => SCRATCH_APERTURE,
            238 => SCRATCH_APERTURE + APERTURE_END,
            240..=248 => inline_float(code - 240, of_type),
            253 => return Ok(Scalar::Register(SCC)),
            LITERAL => match self.literal()? {
                literal if of_type == f64::TYPE => u64::from(literal) << 32,
                literal if of_type == i64::TYPE => literal as i32 as u64,
                literal => literal.into(),
            },
            _ => return Err(Cause::Unsupported("this kind of operand")),
        }))
    }

    /// A source of a vector instruction, without modifiers.
    pub fn input(&mut self, code: u32, of_type: Type) -> Result<Input, Cause> {
        let place = if code < FIRST_VGPR {
            Place::Scalar(self.scalar(code, of_type)?)
        } else if of_type.is_flag() {
            return Err(Cause::Unsupported("a vector register as a lane mask"));
        } else {
            Place::Vector(self.vgpr(code - FIRST_VGPR, of_type))
        };
        Ok(unmodified(place, of_type))
    }
}

pub fn unmodified(place: Place, of_type: Type) -> Input {
    Input {
        place,
        of_type,
        field: Field::WHOLE,
        sign_extend: false,
        from_half: false,
        absolute: false,
        negate: false,
    }
}

fn inline_float(index: u32, of_type: Type) -> u64 {
    // The hardware's 1/2π is truncated, not rounded.
    let per_turn = (1.0 / TAU).next_down();
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, per_turn][index as usize];
    match of_type {
        _ if of_type.is_wide() => value.pack(),
        Half::TYPE => Half::narrow(value).pack(),
        _ => f32::narrow(value).pack(),
    }
}
