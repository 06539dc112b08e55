//! Read-modify-write operations, shared by LDS, flat, global and buffer instructions.

use super::float::{brain_float, max, min};
use super::{Float, FloatFormat, Half, Rounding, Value};

/// From the value in memory and two operands to the new value. Narrow values are zero-extended.
pub type Update = fn(u64, u64, u64) -> u64;

/// Takes an operation like `add`, and the letter and width of its type.
pub fn lookup(operation: &str, letter: char, wide: bool) -> Option<Update> {
    match (letter, wide) {
        ('b', _) if operation == "pk_add" => Some(|old, a, _| {
            let half = |shift: u32| {
                let sum = brain_float((old >> shift) as u16) + brain_float((a >> shift) as u16);
                u64::from(FloatFormat::BRAIN.narrow(sum, Rounding::default())) << shift
            };
            half(0) | half(16)
        }),
        ('f', false) => float::<f32>(operation),
        ('f', true) => float::<f64>(operation),
        ('i', false) => integer::<i32>(operation),
        ('i', true) => integer::<i64>(operation),
        (_, false) => integer::<u32>(operation),
        (_, true) => integer::<u64>(operation),
    }
}

fn integer<T: Value + Ord>(operation: &str) -> Option<Update> {
    Some(match operation {
        "swap" => |_, new, _| new,
        "cmpswap" => |old, new, expected| if old == expected { new } else { old },
        "add" => |old, a, _| old.wrapping_add(a),
        "sub" => |old, a, _| old.wrapping_sub(a),
        "rsub" => |old, a, _| a.wrapping_sub(old),
        "csub" => |old, a, _| old.saturating_sub(a),
        "min" => |old, a, _| T::unpack(old).min(T::unpack(a)).pack(),
        "max" => |old, a, _| T::unpack(old).max(T::unpack(a)).pack(),
        "and" => |old, a, _| old & a,
        "or" => |old, a, _| old | a,
        "xor" => |old, a, _| old ^ a,
        "mskor" => |old, mask, bits| old & !mask | bits,
        "inc" => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        "dec" => |old, limit, _| {
            if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }
        },
        "wrap" => |old, a, b| {
            if old >= a {
                old - a
            } else {
                old.wrapping_add(b)
            }
        },
        _ => return None,
    })
}

fn float<T: Float>(operation: &str) -> Option<Update> {
    fn combine<T: Float>(old: u64, operand: u64, function: fn(f64, f64) -> f64) -> u64 {
        T::narrow(function(T::unpack(old).widen(), T::unpack(operand).widen())).pack()
    }
    Some(match operation {
        "add" => |old, a, _| combine::<T>(old, a, |old, a| old + a),
        "min" => |old, a, _| combine::<T>(old, a, min),
        "max" => |old, a, _| combine::<T>(old, a, max),
        "cmpswap" => |old, new, expected| {
            if T::unpack(old).widen() == T::unpack(expected).widen() {
                new
            } else {
                old
            }
        },
        "pk_add" => |old, a, _| {
            let half =
                |shift: u32| combine::<Half>(old >> shift, a >> shift, |old, a| old + a) << shift;
            half(0) | half(16)
        },
        _ => return None,
    })
}
