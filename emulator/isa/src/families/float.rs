//! Vector instructions on 16-, 32- and 64-bit floating-point numbers.
//!
//! Where hardware only approximates (reciprocals, roots, logarithms, sines), these round the true value.

use std::f64::consts::TAU;

use super::formula::{fast, plain};
use super::value::{frexp, ldexp};
use super::{Float, Formula, Half};

pub fn lookup(name: &str) -> Option<Formula> {
    of_one_type(name).or_else(|| match name.rsplit_once('_')? {
        (stem, "f16") => of_any_type::<Half>(stem),
        (stem, "f32") => of_any_type::<f32>(stem),
        (stem, "f64") => of_any_type::<f64>(stem),
        _ => None,
    })
}

fn of_any_type<T: Float>(stem: &str) -> Option<Formula> {
    let unary = |function: fn(f64) -> f64| plain(move |a: T| T::narrow(function(a.widen())));
    let ternary = |function: fn(f64, f64, f64) -> f64| {
        plain(move |a: T, b: T, c: T| T::narrow(function(a.widen(), b.widen(), c.widen())))
    };
    Some(match stem {
        "add" => fast(|a: T, b: T| T::narrow(a.widen() + b.widen())),
        "sub" => fast(|a: T, b: T| T::narrow(a.widen() - b.widen())),
        "subrev" => fast(|a: T, b: T| T::narrow(b.widen() - a.widen())),
        "mul" => fast(|a: T, b: T| T::narrow(a.widen() * b.widen())),
        "fma" => fast(T::fused),
        "mad" => plain(|a: T, b: T, c: T| {
            T::narrow(T::narrow(a.widen() * b.widen()).widen() + c.widen())
        }),
        "min" => fast(|a: T, b: T| {
            if picks_first(a.widen(), b.widen()) {
                a
            } else {
                b
            }
        }),
        "max" => fast(|a: T, b: T| {
            if picks_first(-a.widen(), -b.widen()) {
                a
            } else {
                b
            }
        }),
        "min3" => ternary(|a, b, c| min(min(a, b), c)),
        "max3" => ternary(|a, b, c| max(max(a, b), c)),
        "minimum3" => ternary(|a, b, c| unless_nan([a, b, c], min)),
        "maximum3" => ternary(|a, b, c| unless_nan([a, b, c], max)),
        "minmax" => ternary(|a, b, c| max(min(a, b), c)),
        "maxmin" => ternary(|a, b, c| min(max(a, b), c)),
        "med3" => ternary(|a, b, c| {
            let any_nan = a.is_nan() || b.is_nan() || c.is_nan();
            if any_nan {
                min(min(a, b), c)
            } else {
                max(min(a, b), min(max(a, b), c))
            }
        }),
        "trunc" => fast(|a: T| T::narrow(a.widen().trunc())),
        "floor" => fast(|a: T| T::narrow(a.widen().floor())),
        "ceil" => unary(f64::ceil),
        "rndne" => fast(|a: T| T::narrow(a.widen().round_ties_even())),
        "fract" => plain(|a: T| {
            let fraction = T::narrow(a.widen() - a.widen().floor());
            if fraction.widen() == 1.0 {
                T::unpack(fraction.pack() - 1)
            } else {
                fraction
            }
        }),
        "rcp" | "rcp_iflag" => fast(|a: T| T::narrow(1.0 / a.widen())),
        "sqrt" => fast(|a: T| T::narrow(a.widen().sqrt())),
        "rsq" => fast(|a: T| T::narrow(1.0 / a.widen().sqrt())),
        "exp" | "exp_legacy" => unary(f64::exp2),
        "log" | "log_legacy" => unary(f64::log2),
        "sin" => unary(sine_of_turns),
        "cos" => unary(|a| sine_of_turns(0.25 - (a % 1.0).abs())),
        "frexp_mant" => unary(|a| frexp(a).0),
        "frexp_exp_i32" => plain(|a: T| frexp(a.widen()).1),
        "ldexp" => fast(|a: T, exponent: i32| T::narrow(ldexp(a.widen(), exponent))),
        _ => return None,
    })
}

fn of_one_type(name: &str) -> Option<Formula> {
    // In the legacy products, zero times anything is zero.
    let legacy = |a: f32, b: f32| {
        if a == 0.0 || b == 0.0 {
            (0.0, 0.0)
        } else {
            (a, b)
        }
    };
    Some(match name {
        "ldexp_f16" => {
            plain(|a: Half, exponent: i16| Half::narrow(ldexp(a.widen(), exponent.into())))
        }
        "frexp_exp_i16_f16" => plain(|a: Half| frexp(a.widen()).1 as i16),
        "fma_legacy_f16" => return of_any_type::<Half>("fma"),
        "mad_legacy_f16" => return of_any_type::<Half>("mad"),
        "fma_mix_f32" => return of_any_type::<f32>("fma"),
        "fma_mixlo_f16" | "fma_mixhi_f16" => {
            plain(|a: f32, b: f32, c: f32| Half::narrow(a.mul_add(b, c).into()))
        }
        "mul_legacy_f32" | "mul_dx9_zero_f32" => plain(move |a, b| {
            let (a, b) = legacy(a, b);
            a * b
        }),
        "mad_legacy_f32" => plain(move |a, b, c: f32| {
            let (a, b) = legacy(a, b);
            a * b + c
        }),
        "fma_dx9_zero_f32" => plain(move |a, b, c: f32| {
            let (a, b) = legacy(a, b);
            a.mul_add(b, c)
        }),
        "dot2_f32_f16" => {
            plain(|a, b, c: f32| (dot(a, b, |bits| Half(bits).widen()) + c.widen()) as f32)
        }
        "dot2_f32_bf16" => plain(|a, b, c: f32| (dot(a, b, brain_float) + c.widen()) as f32),
        "dot2_f16_f16" => {
            plain(|a, b, c: Half| Half::narrow(dot(a, b, |bits| Half(bits).widen()) + c.widen()))
        }
        _ => return None,
    })
}

pub(super) fn brain_float(bits: u16) -> f64 {
    f32::from_bits(u32::from(bits) << 16).into()
}

fn dot(a: u32, b: u32, widen: fn(u16) -> f64) -> f64 {
    widen(a as u16) * widen(b as u16) + widen((a >> 16) as u16) * widen((b >> 16) as u16)
}

/// Whether `a` is the minimum. A number beats a NaN, and -0 is below +0.
#[inline(always)]
fn picks_first(a: f64, b: f64) -> bool {
    (a < b) | b.is_nan() | ((a == b) & a.is_sign_negative())
}

/// In IEEE 754's `minimum` and `maximum`, a NaN beats a number.
fn unless_nan([a, b, c]: [f64; 3], choose: fn(f64, f64) -> f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        f64::NAN
    } else {
        choose(choose(a, b), c)
    }
}

pub fn min(a: f64, b: f64) -> f64 {
    if picks_first(a, b) { a } else { b }
}

pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// Reduces the angle exactly, so that whole and half turns give zero.
fn sine_of_turns(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    let near = turns - turns.round();
    let folded = if near.abs() > 0.25 {
        0.5f64.copysign(near) - near
    } else {
        near
    };
    (folded * TAU).sin()
}
