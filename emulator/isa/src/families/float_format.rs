//! Floats of 4 to 32 bits, each described by its fields.

use super::formula::plain;
use super::value::power_of_two;
use super::{Float, Formula};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatFormat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
}

/// Which codes are not numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// All ones after the sign are NaN.
    NanOnly,
    /// What would be -0 is NaN, and the bias is one higher.
    Fnuz,
    None,
}

/// How a number that lies between two codes, or beyond the last, is narrowed.
#[derive(Clone, Copy, Default)]
pub struct Rounding {
    /// Random bits that are added below the last place, before the rest is cut off. Without them, ties go to even.
    pub seed: Option<u32>,
    /// A finite number stays finite.
    pub saturates: bool,
}

impl FloatFormat {
    pub const BRAIN: Self = Self::new(8, 7, Specials::Ieee);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
            specials,
        }
    }

    /// The type that a part of a mnemonic names. Chips differ in their 8-bit floats.
    pub fn named(name: &str, ocp: bool) -> Option<Self> {
        Some(match name {
            "f32" => Self::new(8, 23, Specials::Ieee),
            "f16" => Self::new(5, 10, Specials::Ieee),
            "bf16" => Self::BRAIN,
            "fp8" if ocp => Self::new(4, 3, Specials::NanOnly),
            "bf8" if ocp => Self::new(5, 2, Specials::Ieee),
            "fp8" => Self::new(4, 3, Specials::Fnuz),
            "bf8" => Self::new(5, 2, Specials::Fnuz),
            "fp6" => Self::new(2, 3, Specials::None),
            "bf6" => Self::new(3, 2, Specials::None),
            "fp4" => Self::new(2, 1, Specials::None),
            _ => return None,
        })
    }

    pub fn bits(self) -> usize {
        (1 + self.exponent_bits + self.fraction_bits) as usize
    }

    fn sign_bit(self) -> u32 {
        1 << (self.bits() - 1)
    }

    /// The exponent of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - i32::from(self.specials == Specials::Fnuz)
    }

    /// The code of the greatest finite number.
    fn greatest(self) -> u32 {
        let unused = match self.specials {
            Specials::Ieee => 1 << self.fraction_bits,
            Specials::NanOnly => 1,
            Specials::Fnuz | Specials::None => 0,
        };
        self.sign_bit() - 1 - unused
    }

    /// Ignores the bits above the format's.
    pub fn widen(self, bits: u32) -> f64 {
        let (negative, code) = (bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let magnitude = match self.specials {
            Specials::Fnuz if negative && code == 0 => f64::NAN,
            Specials::Ieee if code == self.greatest() + 1 => f64::INFINITY,
            _ if code > self.greatest() => f64::NAN,
            _ => {
                let above_least = (code >> self.fraction_bits).saturating_sub(1);
                let exponent =
                    self.least_exponent() + above_least as i32 - self.fraction_bits as i32;
                f64::from(code - (above_least << self.fraction_bits)) * power_of_two(exponent)
            }
        };
        if negative { -magnitude } else { magnitude }
    }

    pub fn narrow(self, value: f64, rounding: Rounding) -> u32 {
        // In each format that has any, the first code past the numbers is its infinity, or else its NaN.
        let beyond = self.greatest() + u32::from(self.specials != Specials::None);
        let code = match self.specials {
            Specials::Ieee if value.is_nan() => beyond | 1 << (self.fraction_bits - 1),
            _ if !value.is_finite() => beyond,
            _ => {
                let limit = if rounding.saturates {
                    self.greatest()
                } else {
                    beyond
                };
                self.round(value.abs(), rounding.seed).min(limit.into()) as u32
            }
        };
        let signed = value.is_sign_negative() && (code != 0 || self.specials != Specials::Fnuz);
        code | if signed { self.sign_bit() } else { 0 }
    }

    /// The code that a magnitude would have if the exponent had no upper limit.
    fn round(self, magnitude: f64, seed: Option<u32>) -> u64 {
        let exponent = (magnitude.exponent() - f64::BIAS).max(self.least_exponent());
        let steps = magnitude * power_of_two(self.fraction_bits as i32 - exponent);
        let rounded = match seed {
            // Only as many random bits count as an f32 has below the last place.
            Some(seed) => {
                let count = f32::FRACTION_BITS - self.fraction_bits;
                (steps + (u64::from(seed) >> (32 - count)) as f64 * power_of_two(-(count as i32)))
                    .floor()
            }
            None => steps.round_ties_even(),
        };
        (((exponent - self.least_exponent()) as u64) << self.fraction_bits) + rounded as u64
    }
}

/// The factor that an 8-bit exponent stands for, in the scaled conversions and products.
pub fn scale_factor(exponent: u8) -> f64 {
    if exponent == u8::MAX {
        f64::NAN
    } else {
        power_of_two(i32::from(exponent) - f32::BIAS)
    }
}

/// One step of the shift register behind `v_prng_b32`, and behind stochastic rounding of several values.
pub fn next_seed(seed: u32) -> u32 {
    (seed << 1) ^ ((seed >> 31) * 197)
}

/// The conversions from 8-bit floats that take no scale.
pub fn widening(name: &str, ocp: bool) -> Option<Formula> {
    let (stem, source @ ("fp8" | "bf8")) = name.rsplit_once('_')? else {
        return None;
    };
    let format = FloatFormat::named(source, ocp)?;
    let single = move |bits: u32| format.widen(bits) as f32;
    match stem {
        "cvt_f32" => Some(plain(single)),
        "cvt_pk_f32" => Some(plain(move |a: u32| {
            u64::from(single(a).to_bits()) | u64::from(single(a >> 8).to_bits()) << 32
        })),
        _ => None,
    }
}
