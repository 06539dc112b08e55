//! Matrix products (MFMA, SMFMAC and WMMA), whose mnemonics give their shapes.

use super::encoding::{bit, bits};
use super::reader::{FIRST_VGPR, Reader};
use super::vector::long_fields;
use super::{known, refuse};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{FloatFormat, Half, Value};
use crate::instruction::{Element, Layout, Matrix, Operation, Place, Scalar};

const MIXED: &str = "f8f6f4";

/// The parts of names like `mfma_f32_32x32x8f16`, `mfma_f32_4x4x4_16b_f16` and `smfmac_f32_16x16x64_bf8_fp8`.
struct Shape<'a> {
    verb: &'a str,
    sum: &'a str,
    size: usize,
    depth: usize,
    blocks: usize,
    factors: [&'a str; 2],
}

impl<'a> Shape<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let mut parts = name.split('_').peekable();
        let (verb, sum) = (parts.next()?, parts.next()?);
        let (size, rest) = parts.next()?.split_once('x')?;
        let rest = rest.split_once('x')?.1;
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (size, depth): (usize, usize) = (size.parse().ok()?, rest[..digits].parse().ok()?);
        let (blocks, factors) = match &rest[digits..] {
            "" => {
                let blocks = parts.next_if(|part| part.ends_with('b'));
                let blocks =
                    blocks.map_or(Some(1), |part| part.trim_end_matches('b').parse().ok())?;
                let first = parts.next()?;
                (blocks, [first, parts.next().unwrap_or(first)])
            }
            // The older names leave the blocks out. There are as many as fill the wave.
            factor => {
                let per_lane = match factor {
                    "f32" | "f64" => 1,
                    "bf16" if !name.ends_with("_1k") => 2,
                    _ => 4,
                };
                (64 * per_lane / (size * depth), [factor; 2])
            }
        };
        Some(Self {
            verb,
            sum,
            size,
            depth,
            blocks,
            factors,
        })
    }
}

fn element(reader: &Reader, name: &str, signed: bool) -> Result<Element, Cause> {
    let integer = |bits, signed| Element::Integer { bits, signed };
    Ok(match name {
        "xf32" => Element::ShortSingle,
        "f64" => Element::Double,
        "i32" => integer(32, true),
        "i8" => integer(8, true),
        "iu8" => integer(8, signed),
        "iu4" => integer(4, signed),
        _ => Element::Float(known(FloatFormat::named(
            name,
            reader.has(Feature::OcpFloats),
        ))?),
    })
}

/// The fields that the manuals call CBSZ, ABID and BLGP.
fn controls(reader: &Reader) -> [u32; 3] {
    let [word, operands, _] = reader.words;
    [
        bits(word, 10, 8),
        bits(word, 14, 11),
        bits(operands, 31, 29),
    ]
}

fn factor_types(reader: &Reader, shape: &Shape) -> Result<[Element; 2], Cause> {
    let [a_format, _, b_format] = controls(reader);
    let [a, b] = [(0, a_format), (1, b_format)].map(|(at, format)| {
        let name = match shape.factors[at] {
            MIXED => known(["fp8", "bf8", "fp6", "bf6", "fp4"].get(format as usize))?,
            name => name,
        };
        element(reader, name, bit(b_format, at as u32))
    });
    Ok([a?, b?])
}

/// The layout, and a bit for each of A, B and C that is negated.
fn layout(reader: &mut Reader, shape: &Shape) -> Result<(Layout, u32), Cause> {
    let (fields, [group, chosen, b_lanes]) = (long_fields(reader), controls(reader));
    let unchanged = Layout::Mfma {
        group: 0,
        chosen: 0,
        b_lanes: 0,
    };
    let layout = match (shape.verb, shape.factors[0]) {
        ("wmma", _) => {
            refuse(
                (group != 0 || b_lanes != 0) && shape.sum != "i32",
                "negation within a matrix product",
            )?;
            Layout::Wmma {
                high: bit(reader.words[0], 13),
                clamp: fields.clamp,
            }
        }
        ("smfmac", _) => {
            // A register has room for several sets of indices, unless the lanes hold 16 elements of A.
            let set_bits = shape.size * shape.depth / 64;
            let set = if group & 3 == 0 { chosen as usize } else { 0 };
            Layout::Sparse {
                indices: reader.vector_source(fields.sources[2], 1)?,
                first_bit: set * set_bits % 32,
            }
        }
        (_, MIXED) if bit(chosen, 0) => Layout::Scaled,
        (_, MIXED) => unchanged,
        (_, "f64") if reader.has(Feature::MatrixNegation) => return Ok((unchanged, b_lanes)),
        _ => {
            refuse(
                1 << group > shape.blocks || chosen >= 1 << group,
                "a broadcast over more blocks than there are",
            )?;
            Layout::Mfma {
                group,
                chosen: chosen as usize,
                b_lanes,
            }
        }
    };
    Ok((layout, 0))
}

pub fn product(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let fields = long_fields(reader);
    let shape @ Shape {
        size,
        depth,
        blocks,
        ..
    } = known(Shape::parse(name))?;
    let (sum, [a, b]) = (
        element(reader, shape.sum, true)?,
        factor_types(reader, &shape)?,
    );
    let (layout, negates) = layout(reader, &shape)?;
    let lanes = if reader.target.wave64 { 64 } else { 32 };
    let per_lane = blocks * size * depth / lanes;
    let (a_per_lane, b_per_lane) = match layout {
        Layout::Wmma { .. } => (depth, depth),
        Layout::Sparse { .. } => (per_lane / 2, per_lane),
        _ => (per_lane, per_lane),
    };
    let [file_a, file_b, file_sum] = [59, 60, 15].map(|at| reader.register_file(at));
    let [source_a, source_b, source_sum] = fields.sources;
    refuse(
        source_a < FIRST_VGPR || source_b < FIRST_VGPR,
        "a scalar factor",
    )?;
    let factors = [
        (
            reader.vector_source(source_a + file_a, a_per_lane * a.bits() / 32)?,
            a,
        ),
        (
            reader.vector_source(source_b + file_b, b_per_lane * b.bits() / 32)?,
            b,
        ),
    ];
    let sum_words = blocks * size * size / lanes * sum.bits().div_ceil(32);
    let destination = reader.vgprs(fields.destination + file_sum, sum_words);
    let addend = match shape.sum {
        _ if matches!(layout, Layout::Sparse { .. }) => Place::Vector(destination),
        _ if source_sum >= FIRST_VGPR => {
            Place::Vector(reader.vector_source(source_sum + file_sum, sum_words)?)
        }
        "f64" => Place::Scalar(reader.scalar(source_sum, f64::TYPE)?),
        "f16" => Place::Scalar(reader.scalar(source_sum, Half::TYPE)?),
        _ => Place::Scalar(reader.scalar(source_sum, f32::TYPE)?),
    };
    Ok(Operation::Matrix(Box::new(Matrix {
        layout,
        size,
        depth,
        blocks,
        factors,
        addend,
        destination,
        sum,
        negates: [0, 1, 2].map(|at| bit(negates, at)),
    })))
}

/// `v_mfma_ld_scale_b32`. LLVM shows it and the product after it as one instruction, `v_mfma_scale`.
pub fn scales(reader: &mut Reader) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let fields = long_fields(reader);
    let [a, b] = [0, 1].map(|at| {
        let place = reader.input(fields.sources[at as usize], f32::TYPE)?.place;
        let byte = u8::from(bit(word, 11 + at)) + 2 * u8::from(bit(operands, 27 + at));
        // A constant is a float, of which the exponent counts.
        let constant = matches!(place, Place::Scalar(Scalar::Constant(_)));
        Ok((place, if constant { 23 } else { 8 * byte }))
    });
    Ok(Operation::MatrixScales([a?, b?]))
}
