//! Conversions to and from floats of 4 to 8 bits, and those that scale or round stochastically.

use arrayvec::ArrayVec;

use super::encoding::{bit, bits};
use super::reader::{FIRST_VGPR, Reader};
use super::vector::long_fields;
use super::{known, refuse};
use crate::Cause;
use crate::chips::Feature;
use crate::families::{FloatFormat, Half, Value};
use crate::instruction::{Conversion, Operation, Place, Run, Scalar};

pub fn is_packing(name: &str) -> bool {
    let starts = ["cvt_scalef32_", "cvt_sr_", "cvt_pk_fp8_", "cvt_pk_bf8_"];
    starts.iter().any(|start| name.starts_with(start))
}

/// Takes names like `cvt_scalef32_sr_pk32_fp6_f16`, which end in the new type and the old.
pub fn packing(reader: &mut Reader, name: &str) -> Result<Operation, Cause> {
    let [word, operands, _] = reader.words;
    let fields = long_fields(reader);
    refuse(
        fields.clamp || bits(operands, 28, 27) != 0,
        "an output modifier on this conversion",
    )?;
    let has = |part: &str| name.split('_').any(|known| known == part);
    let mut types = name
        .rsplit('_')
        .map(|part| FloatFormat::named(part, reader.has(Feature::OcpFloats)));
    let (from, to) = (
        known(types.next().flatten())?,
        known(types.next().flatten())?,
    );
    let count = match (has("pk"), has("pk32") || has("2xpk16")) {
        (true, _) => 2,
        (_, true) => 32,
        _ => 1,
    };
    // f32 values come from two sources, unless the seed of stochastic rounding takes the second's place.
    let source_count = if from.bits() == 32 && !has("sr") {
        2
    } else {
        1
    };
    let source_bits = count / source_count * from.bits();
    let selectors = bits(word, 14, 11) as usize;

    let mut sources = ArrayVec::new();
    for (at, code) in (0..source_count as u32).zip(fields.sources) {
        let (absolute, negate) = (bit(word, 8 + at), bit(operands, 29 + at));
        let several = count > source_count;
        refuse(
            several && (absolute || negate),
            "a modifier on packed operands",
        )?;
        let place = match source_bits {
            _ if code >= FIRST_VGPR || source_bits > 64 => {
                Place::Vector(reader.vector_source(code, source_bits.div_ceil(32))?)
            }
            16 if !several => Place::Scalar(reader.scalar(code, Half::TYPE)?),
            _ => Place::Scalar(reader.scalar(code, u32::TYPE)?),
        };
        let splat =
            several && from.bits() >= 16 && matches!(place, Place::Scalar(Scalar::Constant(1..)));
        refuse(splat, "a constant in place of packed floats")?;
        let first_bit = selectors * source_bits % 32;
        sources.push(Run {
            place,
            first_bit,
            absolute,
            negate,
        });
    }
    let mut rest = fields.sources[source_count..].iter();
    let mut next = |present: bool| {
        let place = || Ok(reader.input(*known(rest.next())?, u32::TYPE)?.place);
        present.then(place).transpose()
    };
    let (seed, scale) = (next(has("sr"))?, next(has("scalef32"))?);
    let result_bits = count * to.bits();
    Ok(Operation::Conversion(Box::new(Conversion {
        from,
        to,
        count,
        sources,
        destination: reader.vgprs(fields.destination, result_bits.div_ceil(32)),
        first_bit: match result_bits {
            8 => 8 * (selectors >> 2),
            16 => 16 * (selectors >> 3),
            _ => 0,
        },
        scale,
        seed,
    })))
}
