//! The helpers from which compilers build exact division, and the reduction of large angles.

use super::formula::{fast, plain};
use super::value::{ldexp, power_of_two};
use super::{Float, Formula, Half};

pub fn lookup(name: &str) -> Option<Formula> {
    Some(match name {
        "div_scale_f32" => fast(scale::<f32>),
        "div_scale_f64" => fast(scale::<f64>),
        "div_fmas_f32" => fast(fused_and_scaled::<f32>),
        "div_fmas_f64" => fast(fused_and_scaled::<f64>),
        "div_fixup_f16" | "div_fixup_legacy_f16" => plain(fix_up::<Half>),
        "div_fixup_f32" => fast(fix_up::<f32>),
        "div_fixup_f64" => fast(fix_up::<f64>),
        "trig_preop_f64" => plain(two_over_pi),
        _ => return None,
    })
}

/// The power of two by which operands are moved away from the ends of the range.
fn shift<T: Float>() -> i32 {
    if T::TYPE.is_wide() { 128 } else { 64 }
}

/// Scales `value`, which is one of the other two, so that Newton's iteration meets no denormal.
/// The flag says that only one of them is scaled, so the quotient has to be scaled back.
#[inline(always)]
fn scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (wide, below, above) = (value.widen(), denominator.widen(), numerator.widen());
    let (up, down) = (power_of_two(shift::<T>()), power_of_two(-shift::<T>()));
    let only = |chosen: f64, factor: f64| if wide == chosen { factor } else { 1.0 };
    let least_normal = power_of_two(1 - T::BIAS);
    let tiny_reciprocal = below.abs() > 1.0 / least_normal;
    let tiny_quotient = (above / below).abs() < least_normal;
    let (factor, one_sided) = if (below == 0.0) | (above == 0.0) {
        (f64::NAN, false)
    } else if numerator.exponent() - denominator.exponent() >= (T::BIAS + 1) / 4 * 3 {
        (only(below, up), true)
    } else if denominator.exponent() == 0 {
        (up, false)
    } else if tiny_reciprocal & tiny_quotient {
        (only(below, down), true)
    } else if tiny_reciprocal {
        (down, false)
    } else if tiny_quotient {
        (only(above, up), true)
    } else if numerator.exponent() <= T::FRACTION_BITS as i32 + 1 {
        (up, false)
    } else {
        (1.0, false)
    };
    (T::narrow(wide * factor), one_sided)
}

/// The last step of the iteration, which also undoes `scale`, with one rounding in all.
#[inline(always)]
fn fused_and_scaled<T: Float>(a: T, b: T, c: T, scaled: bool) -> T {
    let sum = a.fused(b, c).widen();
    let (up, down) = (power_of_two(shift::<T>()), power_of_two(-shift::<T>()));
    let factor = match (scaled, c.exponent() > T::BIAS) {
        (false, _) => 1.0,
        (true, true) => up,
        (true, false) => down,
    };
    // Rounding to a denormal rounds a second time. What the first rounding lost decides a tie.
    let half_step = power_of_two(shift::<T>() - T::BIAS - T::FRACTION_BITS as i32);
    let lost = a.widen().mul_add(b.widen(), c.widen() - sum);
    let tie = (factor == down)
        & ((sum - T::narrow(sum * factor).widen() * up).abs() == half_step)
        & (lost != 0.0);
    T::narrow(
        if tie {
            sum + half_step.copysign(lost)
        } else {
            sum
        } * factor,
    )
}

/// Gives the quotient its sign, and replaces it in the cases that the iteration cannot handle.
#[inline(always)]
fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let (below, above) = (denominator.widen(), numerator.widen());
    let special = |value: f64| (value == 0.0) | !value.is_finite();
    let underflows =
        numerator.exponent() - denominator.exponent() < -T::BIAS - T::FRACTION_BITS as i32;
    let exact = above / below;
    let magnitude = match quotient.widen() {
        _ if special(below) | special(above) => exact,
        _ if underflows => 0.0,
        overflowed if overflowed.is_nan() => f64::INFINITY,
        ordinary => ordinary,
    };
    T::narrow(magnitude.copysign(exact))
}

/// The binary digits of 2/π after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// One 53-bit segment of 2/π, counted from the first digit that matters for `angle`.
fn two_over_pi(angle: f64, segment: u32) -> f64 {
    let skipped = (segment & 31) as i32 * 53 + (angle.exponent() - 1077).max(0);
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let index = skipped as usize / 64;
    let digits = (word(index) << 64 | word(index + 1)) << (skipped % 64) >> 75;
    let headroom = if angle.exponent() >= 1968 { 128 } else { 0 };
    ldexp(digits as f64, headroom - 53 - skipped)
}
