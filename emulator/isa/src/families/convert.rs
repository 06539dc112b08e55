//! Conversions between types. Like Rust's casts, they saturate and turn a NaN into zero.

use super::formula::{fast, plain};
use super::integer::saturate;
use super::{Float, FloatFormat, Formula, Half, Rounding, Value};

pub fn lookup(name: &str) -> Option<Formula> {
    Some(match name.strip_prefix("cvt_").unwrap_or(name) {
        "f32_i32" => fast(|a: i32| a as f32),
        "f32_u32" => fast(|a: u32| a as f32),
        "f64_i32" => fast(|a: i32| f64::from(a)),
        "f64_u32" => fast(|a: u32| f64::from(a)),
        "i32_f32" => fast(|a: f32| a as i32),
        "u32_f32" => fast(|a: f32| a as u32),
        "i32_f64" => plain(|a: f64| a as i32),
        "u32_f64" => plain(|a: f64| a as u32),
        "f32_f64" => fast(|a: f64| a as f32),
        "f64_f32" => fast(|a: f32| f64::from(a)),
        "f16_f32" => plain(|a: f32| Half::narrow(a.into())),
        "f32_f16" => plain(|a: Half| a.widen() as f32),
        "f16_u16" => plain(|a: u16| Half::narrow(a.into())),
        "f16_i16" => plain(|a: i16| Half::narrow(a.into())),
        "u16_f16" => plain(|a: Half| a.widen() as u16),
        "i16_f16" => plain(|a: Half| a.widen() as i16),
        "i32_i16" => plain(|a: i16| i32::from(a)),
        "u32_u16" => plain(|a: u16| u32::from(a)),
        "rpi_i32_f32" | "nearest_i32_f32" => plain(|a: f32| (a.widen() + 0.5).floor() as i32),
        "flr_i32_f32" | "floor_i32_f32" => plain(|a: f32| a.floor() as i32),
        "off_f32_i4" => plain(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "f32_ubyte0" => byte_to_float(0),
        "f32_ubyte1" => byte_to_float(1),
        "f32_ubyte2" => byte_to_float(2),
        "f32_ubyte3" => byte_to_float(3),
        "norm_i16_f16" => plain(signed_fraction::<Half>),
        "norm_u16_f16" => plain(unsigned_fraction::<Half>),
        "f32_bf16" => plain(|a: u16| f32::from_bits(u32::from(a) << 16)),
        "pk_f16_f32" => pair(|a: f32| Half::narrow(a.into())),
        "pk_bf16_f32" => {
            pair(|a: f32| FloatFormat::BRAIN.narrow(a.into(), Rounding::default()) as u16)
        }
        "pack_b32_f16" => pair(|a: Half| a),
        "pkrtz_f16_f32" | "pk_rtz_f16_f32" => pair(|a: f32| Half::toward_zero(a.into())),
        "pknorm_i16_f32" | "pk_norm_i16_f32" => pair(signed_fraction::<f32>),
        "pknorm_u16_f32" | "pk_norm_u16_f32" => pair(unsigned_fraction::<f32>),
        "pknorm_i16_f16" | "pk_norm_i16_f16" => pair(signed_fraction::<Half>),
        "pknorm_u16_f16" | "pk_norm_u16_f16" => pair(unsigned_fraction::<Half>),
        "pk_u16_u32" => pair(|a: u32| saturate::<u16>(a.into())),
        "pk_i16_i32" => pair(|a: i32| saturate::<i16>(a.into())),
        "pk_u16_f32" => pair(|a: f32| a as u16),
        "pk_i16_f32" => pair(|a: f32| a as i16),
        "pk_u8_f32" => plain(|a: f32, byte: u32, word: u32| {
            let mut bytes = word.to_le_bytes();
            bytes[byte as usize & 3] = a.round_ties_even() as u8;
            u32::from_le_bytes(bytes)
        }),
        "sat_pk_u8_i16" => plain(|a: u32| {
            u16::from_le_bytes([a, a >> 16].map(|half| (half as i16).clamp(0, 255) as u8))
        }),
        _ => return None,
    })
}

fn byte_to_float(byte: u32) -> Formula {
    fast(move |a: u32| f32::from((a >> (8 * byte)) as u8))
}

/// Converts two sources into the halves of one word.
fn pair<A: Value, R: Value>(convert: fn(A) -> R) -> Formula {
    plain(move |low: A, high: A| (convert(low).pack() | convert(high).pack() << 16) as u32)
}

fn signed_fraction<T: Float>(a: T) -> i16 {
    (a.widen().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16
}

fn unsigned_fraction<T: Float>(a: T) -> u16 {
    (a.widen() * 65535.0).round_ties_even() as u16
}
