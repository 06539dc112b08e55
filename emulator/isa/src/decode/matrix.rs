//! Matrix products: gfx90a's MFMA and gfx1100's WMMA, whose mnemonics give their shapes.

use super::encoding::{bit, bits};
use super::reader::{FIRST_VGPR, Reader};
use super::vector::long_fields;
use super::{known, refuse};
use crate::Cause;
use crate::families::{Half, Value};
use crate::instruction::{Element, Layout, Matrix, Operation, Place};

/// The sum's type, the size, the depth and the factors' type, from names like
/// `mfma_f32_32x32x8f16` and `wmma_f32_16x16x16_f16`.
fn shape(name: &str) -> Option<(&str, usize, usize, &str)> {
    let (sum, rest) = name
        .trim_end_matches("_1k")
        .split_once('_')?
        .1
        .split_once('_')?;
    let (size, rest) = rest.split_once('x')?;
    let rest = rest.split_once('x')?.1;
    let (depth, factors) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    Some((
        sum,
        size.parse().ok()?,
        depth.parse().ok()?,
        factors.trim_start_matches('_'),
    ))
}

fn element(name: &str, signed: bool) -> Result<Element, Cause> {
    Ok(match name {
        "f16" => Element::Half,
        "bf16" => Element::BrainFloat,
        "f32" => Element::Single,
        "f64" => Element::Double,
        "i32" => Element::Integer {
            bits: 32,
            signed: true,
        },
        "i8" => Element::Integer {
            bits: 8,
            signed: true,
        },
        "iu8" => Element::Integer { bits: 8, signed },
        "iu4" => Element::Integer { bits: 4, signed },
        _ => return Err(Cause::UnknownInstruction),
    })
}

pub fn product(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let fields = long_fields(reader);
    let (sum_name, size, depth, factor_name) = known(shape(name))?;
    let sum = element(sum_name, true)?;
    let [a, b] = [29, 30].map(|at| element(factor_name, bit(operands, at)));
    let (a, b) = (a?, b?);
    let lanes = if reader.target.wave64 { 64 } else { 32 };
    let (layout, blocks, per_lane) = if name.starts_with("wmma") {
        let negates = bits(word, 10, 8) != 0 || bits(operands, 31, 29) != 0;
        refuse(
            negates && sum_name != "i32",
            "negation within a matrix product",
        )?;
        (
            Layout::Wmma {
                high: bit(word, 13),
                clamp: fields.clamp,
            },
            1,
            depth,
        )
    } else {
        let per_lane = if name.ends_with("_1k") {
            4
        } else {
            (32 / a.bits()).max(1) << usize::from(a == Element::Half)
        };
        let (group, chosen, b_lanes) = (
            bits(word, 10, 8),
            bits(word, 14, 11) as usize,
            bits(operands, 31, 29),
        );
        let blocks = lanes * per_lane / (size * depth);
        refuse(
            1 << group > blocks || chosen >= 1 << group,
            "a broadcast over more blocks than there are",
        )?;
        (
            Layout::Mfma {
                group,
                chosen,
                b_lanes,
            },
            blocks,
            per_lane,
        )
    };
    let [file_a, file_b, file_sum] = [59, 60, 15].map(|at| reader.register_file(at));
    let [source_a, source_b, source_sum] = fields.sources;
    refuse(
        source_a < FIRST_VGPR || source_b < FIRST_VGPR,
        "a scalar factor",
    )?;
    let factor_words = per_lane * a.bits() / 32;
    let sum_words = blocks * size * size / lanes * sum.bits().div_ceil(32);
    let addend = match sum {
        _ if source_sum >= FIRST_VGPR => {
            Place::Vector(reader.vector_source(source_sum + file_sum, sum_words)?)
        }
        Element::Double => Place::Scalar(reader.scalar(source_sum, f64::TYPE)?),
        Element::Half => Place::Scalar(reader.scalar(source_sum, Half::TYPE)?),
        _ => Place::Scalar(reader.scalar(source_sum, f32::TYPE)?),
    };
    let factors = [
        (reader.vector_source(source_a + file_a, factor_words)?, a),
        (reader.vector_source(source_b + file_b, factor_words)?, b),
    ];
    let destination = reader.vgprs(fields.destination + file_sum, sum_words);
    Ok(Operation::Matrix(Box::new(Matrix {
        layout,
        size,
        depth,
        blocks,
        factors,
        addend,
        destination,
        sum,
    })))
}
