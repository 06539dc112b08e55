//! Vector instructions on integers and bits.

use super::formula::{fast, plain};
use super::{Formula, Value, next_seed};

pub fn lookup(name: &str) -> Option<Formula> {
    arithmetic(name)
        .or_else(|| bitwise(name))
        .or_else(|| short(name))
        .or_else(|| parts(name))
        .or_else(|| match name.rsplit_once('_')? {
            (stem, "u16") => ordering::<u16>(stem),
            (stem, "i16") => ordering::<i16>(stem),
            (stem, "u32") => ordering::<u32>(stem),
            (stem, "i32") => ordering::<i32>(stem),
            _ => None,
        })
}

#[inline(always)]
fn u24(value: u32) -> u32 {
    value & 0xff_ffff
}

#[inline(always)]
fn i24(value: i32) -> i32 {
    value << 8 >> 8
}

#[inline(always)]
pub fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let partial = a.wrapping_add(b);
    let sum = partial.wrapping_add(carry.into());
    (sum, (partial < a) | (sum < partial))
}

#[inline(always)]
pub fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (
        a.wrapping_sub(b).wrapping_sub(borrow.into()),
        (a < b) | (borrow & (a == b)),
    )
}

/// A count of leading or trailing bits, or all ones when it ran through the whole value.
pub fn position(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}

fn arithmetic(name: &str) -> Option<Formula> {
    Some(match name {
        "add_u32" | "add_nc_u32" | "add_i32" | "add_nc_i32" => fast(u32::wrapping_add),
        "sub_u32" | "sub_nc_u32" | "sub_i32" | "sub_nc_i32" => fast(u32::wrapping_sub),
        "subrev_u32" | "subrev_nc_u32" => fast(|a: u32, b: u32| b.wrapping_sub(a)),
        "add_co_u32" => fast(|a, b| add_with_carry(a, b, false)),
        "sub_co_u32" => fast(|a, b| subtract_with_borrow(a, b, false)),
        "subrev_co_u32" => fast(|a, b| subtract_with_borrow(b, a, false)),
        "addc_co_u32" | "add_co_ci_u32" => fast(add_with_carry),
        "subb_co_u32" | "sub_co_ci_u32" => fast(subtract_with_borrow),
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            fast(|a, b, borrow| subtract_with_borrow(b, a, borrow))
        }
        "add3_u32" => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "lshl_add_u32" => fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "lshl_add_u64" => fast(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        "add_lshl_u32" => fast(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "xad_u32" => fast(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "mul_lo_u32" => fast(u32::wrapping_mul),
        "mul_hi_u32" => fast(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => fast(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => fast(|a, b| u24(a).wrapping_mul(u24(b))),
        "mul_i32_i24" => fast(|a, b| i24(a).wrapping_mul(i24(b))),
        "mul_hi_u32_u24" => plain(|a, b| ((u64::from(u24(a)) * u64::from(u24(b))) >> 32) as u32),
        "mul_hi_i32_i24" => plain(|a, b| ((i64::from(i24(a)) * i64::from(i24(b))) >> 32) as i32),
        "mad_u32_u24" => fast(|a, b, c: u32| u24(a).wrapping_mul(u24(b)).wrapping_add(c)),
        "mad_i32_i24" => fast(|a, b, c: i32| i24(a).wrapping_mul(i24(b)).wrapping_add(c)),
        "mad_u64_u32" => fast(|a: u32, b: u32, c: u64| {
            let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
            (sum, sum < c)
        }),
        "mad_i64_i32" => fast(|a: i32, b: i32, c: i64| {
            // The flag is bit 64 of the exact sum.
            let product = i64::from(a) * i64::from(b);
            let sum = product.wrapping_add(c);
            (sum, (product & c | (product ^ c) & sum) < 0)
        }),
        "sad_u32" => plain(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        _ => return None,
    })
}

fn bitwise(name: &str) -> Option<Formula> {
    Some(match name {
        "mov_b32" => fast(|a: u32| a),
        "mov_b64" => fast(|a: u64| a),
        "cndmask_b32" => fast(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "not_b32" => fast(|a: u32| !a),
        "and_b32" => fast(|a: u32, b: u32| a & b),
        "or_b32" => fast(|a: u32, b: u32| a | b),
        "xor_b32" => fast(|a: u32, b: u32| a ^ b),
        "xnor_b32" => fast(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => fast(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => fast(|a: u32, b: u32, c: u32| a ^ b ^ c),
        // The decoder adds the truth table.
        "bitop3_b32" => fast(by_truth_table),
        "bitop3_b16" => fast(|a: u16, b: u16, c: u16, table: u32| {
            by_truth_table(a.into(), b.into(), c.into(), table) as u16
        }),
        "prng_b32" => plain(next_seed),
        "and_or_b32" => fast(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => fast(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "lshlrev_b32" => fast(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => fast(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => fast(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => fast(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => fast(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => fast(|by: u32, a: i64| a.wrapping_shr(by)),
        "bfe_u32" => {
            fast(|a: u32, at: u32, width: u32| a.wrapping_shr(at) & !u32::MAX.wrapping_shl(width))
        }
        "bfe_i32" => fast(|a: i32, at: u32, width: u32| {
            let unused = width.wrapping_neg();
            if width & 31 == 0 {
                0
            } else {
                a.wrapping_shr(at).wrapping_shl(unused).wrapping_shr(unused)
            }
        }),
        "bfi_b32" => fast(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => plain(|width: u32, at: u32| (!u32::MAX.wrapping_shl(width)).wrapping_shl(at)),
        "bfrev_b32" => fast(u32::reverse_bits),
        "alignbit_b32" => fast(|a, b, by: u16| (join(a, b) >> (by & 31)) as u32),
        "alignbyte_b32" => plain(|a, b, by: u16| (join(a, b) >> (8 * (by & 3))) as u32),
        "bcnt_u32_b32" => fast(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        // The decoder adds the third source.
        "mbcnt_lo_u32_b32" => fast(|a: u32, b: u32, lane: u32| {
            let below = if lane < 32 {
                !u32::MAX.wrapping_shl(lane)
            } else {
                u32::MAX
            };
            (a & below).count_ones().wrapping_add(b)
        }),
        "mbcnt_hi_u32_b32" => fast(|a: u32, b: u32, lane: u32| {
            let below = if lane < 32 {
                0
            } else {
                !u32::MAX.wrapping_shl(lane)
            };
            (a & below).count_ones().wrapping_add(b)
        }),
        "ffbh_u32" | "clz_i32_u32" => plain(|a: u32| position(a.leading_zeros(), 32)),
        "ffbl_b32" | "ctz_i32_b32" => plain(|a: u32| position(a.trailing_zeros(), 32)),
        "ffbh_i32" | "cls_i32" => plain(|a: i32| position((a ^ a >> 31).leading_zeros(), 32)),
        _ => return None,
    })
}

/// The bits of `a`, `b` and `c`, from high to low, number a bit of the table.
#[inline(always)]
fn by_truth_table(a: u32, b: u32, c: u32, table: u32) -> u32 {
    let choose = |by: u32, clear: u32, set: u32| !by & clear | by & set;
    let entry = |index: u32| (table >> index & 1).wrapping_neg();
    let by_c = |first: u32| choose(c, entry(first), entry(first + 1));
    choose(a, choose(b, by_c(0), by_c(2)), choose(b, by_c(4), by_c(6)))
}

#[inline(always)]
fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn short(name: &str) -> Option<Formula> {
    Some(match name {
        "mov_b16" => fast(|a: u16| a),
        "cndmask_b16" => fast(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "not_b16" => plain(|a: u16| !a),
        "and_b16" => fast(|a: u16, b: u16| a & b),
        "or_b16" => fast(|a: u16, b: u16| a | b),
        "xor_b16" => fast(|a: u16, b: u16| a ^ b),
        "add_u16" | "add_nc_u16" | "add_i16" | "add_nc_i16" => fast(u16::wrapping_add),
        "sub_u16" | "sub_nc_u16" | "sub_i16" | "sub_nc_i16" => fast(u16::wrapping_sub),
        "subrev_u16" => plain(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => fast(u16::wrapping_mul),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => {
            fast(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        "mad_u32_u16" => {
            plain(|a: u16, b: u16, c: u32| (u32::from(a) * u32::from(b)).wrapping_add(c))
        }
        "mad_i32_i16" => {
            plain(|a: i16, b: i16, c: i32| (i32::from(a) * i32::from(b)).wrapping_add(c))
        }
        "lshlrev_b16" => fast(|by: u16, a: u16| a << (by & 15)),
        "lshrrev_b16" => fast(|by: u16, a: u16| a >> (by & 15)),
        "ashrrev_i16" => fast(|by: u16, a: i16| a >> (by & 15)),
        _ => return None,
    })
}

fn ordering<T: Value + Ord>(stem: &str) -> Option<Formula> {
    Some(match stem {
        "min" => fast(T::min),
        "max" => fast(T::max),
        "min3" => plain(|a: T, b: T, c: T| a.min(b).min(c)),
        "max3" => plain(|a: T, b: T, c: T| a.max(b).max(c)),
        "med3" => plain(|a: T, b: T, c: T| a.min(b).max(a.max(b).min(c))),
        "minmax" => plain(|a: T, b: T, c: T| a.min(b).max(c)),
        "maxmin" => plain(|a: T, b: T, c: T| a.max(b).min(c)),
        _ => return None,
    })
}

/// The fields of `bits` bits in a word, lowest first.
fn fields(word: u32, bits: u32, signed: bool) -> impl Iterator<Item = i64> {
    (1..=32 / bits).map(move |count| {
        let top = word << (32 - count * bits);
        if signed {
            i64::from(top as i32 >> (32 - bits))
        } else {
            i64::from(top >> (32 - bits))
        }
    })
}

fn differences(a: u32, b: u32, bits: u32) -> u32 {
    fields(a, bits, false)
        .zip(fields(b, bits, false))
        .map(|(a, b)| a.abs_diff(b) as u32)
        .sum()
}

fn shift_into_bytes(least: i32, most: i32) -> Formula {
    plain(move |a: i32, b: i32, by: u32| {
        u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(by).clamp(least, most) as u8))
    })
}

/// Instructions that treat a word as bytes or halves.
fn parts(name: &str) -> Option<Formula> {
    Some(match name {
        "perm_b32" => plain(|a, b, selectors: u32| {
            let bytes = join(a, b).to_le_bytes();
            u32::from_le_bytes(selectors.to_le_bytes().map(|selector| {
                match usize::from(selector) {
                    byte @ 0..8 => bytes[byte],
                    sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
                    12 => 0,
                    _ => 0xff,
                }
            }))
        }),
        "lerp_u8" => plain(|a: u32, b: u32, round: u32| {
            let byte = |word: u32, index: usize| word >> (8 * index) & 0xff;
            u32::from_le_bytes(std::array::from_fn(|at| {
                ((byte(a, at) + byte(b, at) + (byte(round, at) & 1)) >> 1) as u8
            }))
        }),
        "ashr_pk_i8_i32" => shift_into_bytes(-128, 127),
        "ashr_pk_u8_i32" => shift_into_bytes(0, 255),
        "sad_u8" => plain(|a, b, c: u32| differences(a, b, 8).wrapping_add(c)),
        "sad_hi_u8" => plain(|a, b, c: u32| (differences(a, b, 8) << 16).wrapping_add(c)),
        "sad_u16" => plain(|a, b, c: u32| differences(a, b, 16).wrapping_add(c)),
        "msad_u8" => plain(|a, b, c: u32| {
            let pairs = fields(a, 8, false)
                .zip(fields(b, 8, false))
                .filter(|&(_, b)| b != 0);
            pairs.fold(c, |sum, (a, b)| sum.wrapping_add(a.abs_diff(b) as u32))
        }),
        _ => return dot(name, false),
    })
}

/// Dot products. The decoder spells the mixed-sign forms `iu8` and `iu4` out, one letter for each source.
fn dot(name: &str, clamp: bool) -> Option<Formula> {
    let (bits, signed_a, signed_b) = match name {
        "dot2_u32_u16" => (16, false, false),
        "dot2_i32_i16" => (16, true, true),
        "dot4_u32_u8" | "dot4_i32_uu8" => (8, false, false),
        "dot4_i32_i8" | "dot4_i32_ii8" => (8, true, true),
        "dot4_i32_iu8" => (8, true, false),
        "dot4_i32_ui8" => (8, false, true),
        "dot8_u32_u4" | "dot8_i32_uu4" => (4, false, false),
        "dot8_i32_i4" | "dot8_i32_ii4" => (4, true, true),
        "dot8_i32_iu4" => (4, true, false),
        "dot8_i32_ui4" => (4, false, true),
        _ => return None,
    };
    let signed_sum = name.contains("_i32_");
    Some(plain(move |a, b, c: u32| {
        let products = fields(a, bits, signed_a)
            .zip(fields(b, bits, signed_b))
            .map(|(a, b)| a * b);
        let sum = products.sum::<i64>()
            + if signed_sum {
                i64::from(c as i32)
            } else {
                i64::from(c)
            };
        match (clamp, signed_sum) {
            (false, _) => sum as u32,
            (true, false) => saturate::<u32>(sum),
            (true, true) => saturate::<i32>(sum) as u32,
        }
    }))
}

/// The nearest value of a type of up to 32 bits.
pub fn saturate<T: Value>(exact: i64) -> T {
    let count = 1i64 << T::TYPE.bits;
    let least = if T::TYPE.signed { -count / 2 } else { 0 };
    T::unpack(exact.clamp(least, least + count - 1) as u64)
}

fn saturating_mad<T: Value + Into<i64>>(a: T, b: T, c: T) -> T {
    saturate(a.into() * b.into() + c.into())
}

/// What instructions do when their clamp bit is set.
pub fn saturating(name: &str) -> Option<Formula> {
    Some(
        match name.replace("_nc_", "_").replace("_legacy_", "_").as_str() {
            "add_u32" => plain(u32::saturating_add),
            "sub_u32" => fast(u32::saturating_sub),
            "subrev_u32" => plain(|a: u32, b: u32| b.saturating_sub(a)),
            "add_i32" => plain(i32::saturating_add),
            "sub_i32" => plain(i32::saturating_sub),
            "add_u16" => plain(u16::saturating_add),
            "sub_u16" => plain(u16::saturating_sub),
            "subrev_u16" => plain(|a: u16, b: u16| b.saturating_sub(a)),
            "add_i16" => plain(i16::saturating_add),
            "sub_i16" => plain(i16::saturating_sub),
            "add_co_u32" => {
                plain(|a: u32, b: u32| (a.saturating_add(b), a.checked_add(b).is_none()))
            }
            "sub_co_u32" => plain(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
            "subrev_co_u32" => plain(|a: u32, b: u32| (b.saturating_sub(a), b < a)),
            "mad_u16" => plain(saturating_mad::<u16>),
            "mad_i16" => plain(saturating_mad::<i16>),
            "mad_u32_u24" => plain(|a, b, c| saturating_mad(u24(a), u24(b), c)),
            "mad_i32_i24" => plain(|a, b, c| saturating_mad(i24(a), i24(b), c)),
            "mul_u32_u24" => plain(|a, b| saturating_mad(u24(a), u24(b), 0)),
            "mul_i32_i24" => plain(|a, b| saturating_mad(i24(a), i24(b), 0)),
            _ => return dot(name, true),
        },
    )
}
