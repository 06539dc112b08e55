//! The types that an operand can have.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    /// 1 for a flag: SCC, or a lane's bit of a mask.
    pub bits: u8,
    pub float: bool,
    pub signed: bool,
}

impl Type {
    pub fn is_flag(self) -> bool {
        self.bits == 1
    }

    pub fn is_wide(self) -> bool {
        self.bits == 64
    }
}

pub trait Value: Copy + 'static {
    const TYPE: Type;
    /// Ignores the bits above the type's.
    fn unpack(bits: u64) -> Self;
    /// Leaves the bits above the type's zero.
    fn pack(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $bits:literal, $float:literal, $signed:literal, $unpack:expr, $pack:expr;)*) => {$(
        impl Value for $type {
            const TYPE: Type = Type { bits: $bits, float: $float, signed: $signed };

            #[inline(always)]
            fn unpack(bits: u64) -> Self {
                let unpack: fn(u64) -> Self = $unpack;
                unpack(bits)
            }

            #[inline(always)]
            fn pack(self) -> u64 {
                let pack: fn(Self) -> u64 = $pack;
                pack(self)
            }
        }
    )*};
}

values! {
    bool: 1, false, false, |bits| bits as u32 != 0, u64::from;
    u16: 16, false, false, |bits| bits as u16, u64::from;
    i16: 16, false, true, |bits| bits as i16, |value| u64::from(value as u16);
    u32: 32, false, false, |bits| bits as u32, u64::from;
    i32: 32, false, true, |bits| bits as i32, |value| u64::from(value as u32);
    u64: 64, false, false, |bits| bits, |value| value;
    i64: 64, false, true, |bits| bits as i64, |value| value as u64;
    Half: 16, true, true, |bits| Half(bits as u16), |value| u64::from(value.0);
    f32: 32, true, true, |bits| f32::from_bits(bits as u32), |value| u64::from(value.to_bits());
    f64: 64, true, true, f64::from_bits, f64::to_bits;
}

/// An IEEE 754 binary16 number.
#[derive(Clone, Copy, Debug)]
pub struct Half(pub u16);

/// Formulas work in `f64` and round once. For +, -, *, / and the square root that is exact in the narrower types.
pub trait Float: Value {
    const FRACTION_BITS: u32;
    const BIAS: i32;

    fn widen(self) -> f64;
    fn narrow(wide: f64) -> Self;

    /// `self * b + c`, rounded once.
    fn fused(self, b: Self, c: Self) -> Self;

    /// The exponent field.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.pack() >> Self::FRACTION_BITS) as i32 & (2 * Self::BIAS + 1)
    }
}

impl Float for f64 {
    const FRACTION_BITS: u32 = 52;
    const BIAS: i32 = 1023;

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow(wide: f64) -> Self {
        wide
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for f32 {
    const FRACTION_BITS: u32 = 23;
    const BIAS: i32 = 127;

    #[inline(always)]
    fn widen(self) -> f64 {
        f64::from(self)
    }

    #[inline(always)]
    fn narrow(wide: f64) -> Self {
        wide as f32
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }
}

impl Float for Half {
    const FRACTION_BITS: u32 = 10;
    const BIAS: i32 = 15;

    #[inline(never)]
    fn widen(self) -> f64 {
        let fraction = f64::from(self.0 & 0x3ff);
        let magnitude = match self.exponent() {
            0 => fraction * power_of_two(-24),
            31 if fraction == 0.0 => f64::INFINITY,
            31 => f64::NAN,
            exponent => (1024.0 + fraction) * power_of_two(exponent - 25),
        };
        if self.0 >> 15 == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    #[inline(never)]
    fn narrow(wide: f64) -> Self {
        Self::round_with(wide, f64::round_ties_even, 0x7c00)
    }

    fn fused(self, b: Self, c: Self) -> Self {
        Self::narrow(self.widen() * b.widen() + c.widen())
    }
}

impl Half {
    pub fn toward_zero(wide: f64) -> Self {
        Self::round_with(wide, f64::trunc, 0x7bff)
    }

    fn round_with(wide: f64, to_integer: impl Fn(f64) -> f64, on_overflow: u32) -> Self {
        let exponent = (wide.exponent() - f64::BIAS).max(-14);
        let magnitude = if wide.is_finite() {
            let significand = to_integer(wide.abs() * power_of_two(10 - exponent)) as u32;
            ((((exponent + 14) as u32) << 10) + significand).min(on_overflow)
        } else if wide.is_nan() {
            0x7e00
        } else {
            0x7c00
        };
        Self(magnitude as u16 | u16::from(wide.is_sign_negative()) << 15)
    }
}

/// Two to the power of `exponent`, which must be that of a normal number.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::BIAS) as u64) << 52)
}

/// Splits a number into a mantissa in [0.5, 1) and an exponent. Zeros, infinities and NaNs stay as they are.
#[inline(always)]
pub fn frexp(x: f64) -> (f64, i32) {
    let (factor, shift) = if x.exponent() == 0 {
        (power_of_two(64), 64)
    } else {
        (1.0, 0)
    };
    let normal = x * factor;
    let mantissa = f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52);
    if (x == 0.0) | !x.is_finite() {
        (x, 0)
    } else {
        (mantissa, normal.exponent() - 1022 - shift)
    }
}

/// `x * 2^exponent`, rounded once.
#[inline(always)]
pub fn ldexp(x: f64, exponent: i32) -> f64 {
    let (mantissa, own) = frexp(x);
    let total = own.saturating_add(exponent).clamp(-2000, 2000);
    mantissa * power_of_two(total / 2) * power_of_two(total - total / 2)
}
