//! Converts the floats that are packed in each lane's registers.

use arrayvec::ArrayVec;

use crate::families::{Rounding, next_seed, scale_factor};
use crate::instruction::Conversion;
use crate::lanes;
use crate::wave::Wave;

/// `FP16_OVFL` in the MODE register.
const SATURATES: u32 = 1 << 23;

pub fn convert(wave: &mut Wave, conversion: &Conversion) {
    let Conversion {
        from,
        to,
        count,
        ref sources,
        ..
    } = *conversion;
    let saturates = wave.mode & SATURATES != 0;
    for lane in lanes::each(wave.exec()) {
        let word = |place| wave.field(place, (lane, 0), 32) as u32;
        let factor = conversion
            .scale
            .map_or(1.0, |scale| scale_factor((word(scale) >> 23) as u8));
        let factor = if to.bits() < from.bits() {
            factor.recip()
        } else {
            factor
        };
        let mut seed = conversion.seed.map(word);
        let mut results = ArrayVec::<u32, 32>::new();
        for index in 0..count {
            let source = sources[index % sources.len()];
            let at = source.first_bit + index / sources.len() * from.bits();
            let value = from.widen(wave.field(source.place, (lane, at), from.bits()) as u32);
            let value = if source.absolute { value.abs() } else { value };
            let value = if source.negate { -value } else { value };
            results.push(to.narrow(
                (value * factor).copysign(value),
                Rounding { seed, saturates },
            ));
            seed = seed.map(next_seed);
        }
        for (index, result) in results.into_iter().enumerate() {
            let spot = (lane, conversion.first_bit + index * to.bits());
            wave.set_field(conversion.destination, spot, to.bits(), result.into());
        }
    }
}
