//! Seeded operands, rich in the values at which arithmetic goes wrong.

use fastrand::Rng;

/// A float's bits, often with an extreme exponent or a fraction that is nearly all zeros or ones.
fn float(random: &mut Rng, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let (top, ones) = ((1u64 << exponent_bits) - 1, (1u64 << fraction_bits) - 1);
    let exponent = match random.u32(..8) {
        0 => random.u64(..2),
        1 => top - random.u64(..3),
        2 | 3 => random.u64(..=top),
        _ => top / 2 - 5 + random.u64(..16),
    };
    let fraction = match random.u32(..6) {
        0 => 0,
        1 => ones,
        2 => random.u64(..) << (fraction_bits - 3) & ones,
        _ => random.u64(..=ones),
    };
    (u64::from(random.bool()) << exponent_bits | exponent) << fraction_bits | fraction
}

fn integer(random: &mut Rng, bits: u32) -> u64 {
    let value = match random.u32(..6) {
        0 => random.i64(-2..40) as u64,
        1 => (1u64 << random.u32(..bits)).wrapping_add_signed(random.i64(-1..2)),
        2 => (random.i64(..) >> random.u32(64 - bits..64)) as u64,
        3 => (1u64 << (bits - 1)) - random.u64(..2),
        _ => random.u64(..),
    };
    value << (64 - bits) >> (64 - bits)
}

fn word(random: &mut Rng) -> u64 {
    match random.u32(..6) {
        0 => float(random, 5, 10) << 16 | float(random, 5, 10),
        1 => integer(random, 16) << 16 | integer(random, 16),
        2 | 3 => float(random, 8, 23),
        _ => integer(random, 32),
    }
}

pub fn operands(seed: u64, count: usize) -> Vec<u64> {
    let random = &mut Rng::with_seed(seed);
    let operand = |_| match random.u32(..6) {
        0 | 1 => {
            float(random, 11, 52) & !u64::from(u32::MAX)
                | if random.bool() { 0 } else { word(random) }
        }
        2 => integer(random, 64),
        _ => word(random) << 32 | word(random),
    };
    (0..count).map(operand).collect()
}
