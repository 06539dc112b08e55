//! Scalar instructions. A `bool` argument or result is SCC.

use super::formula::plain;
use super::integer::{add_with_carry, position, subtract_with_borrow};
use super::{Formula, Value, compare};
use crate::lanes::first;

/// The formula of a scalar instruction, named without its `s_`.
pub fn lookup(name: &str) -> Option<Formula> {
    arithmetic(name)
        .or_else(|| compare::lookup(name))
        .or_else(|| match name.rsplit_once('_')? {
            (stem, "b32" | "u32") => of_any_width::<u32>(stem),
            (stem, "b64" | "u64") => of_any_width::<u64>(stem),
            (stem, "i32") => signed::<i32>(stem),
            (stem, "i64") => signed::<i64>(stem),
            _ => None,
        })
}

fn arithmetic(name: &str) -> Option<Formula> {
    let shift_and_add = |by: u32| {
        plain(move |a: u32, b: u32| {
            let sum = (u64::from(a) << by) + u64::from(b);
            (sum as u32, sum >> 32 != 0)
        })
    };
    Some(match name {
        "add_u32" => plain(u32::overflowing_add),
        "sub_u32" => plain(u32::overflowing_sub),
        "add_i32" => plain(i32::overflowing_add),
        "sub_i32" => plain(i32::overflowing_sub),
        "addc_u32" => plain(add_with_carry),
        "subb_u32" => plain(subtract_with_borrow),
        "min_u32" => plain(|a: u32, b: u32| (a.min(b), a < b)),
        "min_i32" => plain(|a: i32, b: i32| (a.min(b), a < b)),
        "max_u32" => plain(|a: u32, b: u32| (a.max(b), a > b)),
        "max_i32" => plain(|a: i32, b: i32| (a.max(b), a > b)),
        "mul_i32" => plain(i32::wrapping_mul),
        "mul_hi_u32" => return super::integer::lookup(name),
        "mul_hi_i32" => return super::integer::lookup(name),
        "abs_i32" => plain(|a: i32| (a.wrapping_abs(), a != 0)),
        "absdiff_i32" => plain(|a: i32, b: i32| (a.wrapping_sub(b).wrapping_abs(), a != b)),
        "lshl1_add_u32" => shift_and_add(1),
        "lshl2_add_u32" => shift_and_add(2),
        "lshl3_add_u32" => shift_and_add(3),
        "lshl4_add_u32" => shift_and_add(4),
        "sext_i32_i8" => plain(|a: u32| i32::from(a as i8)),
        "sext_i32_i16" => plain(|a: u32| i32::from(a as i16)),
        "pack_ll_b32_b16" => plain(|a: u32, b: u32| a & 0xffff | b << 16),
        "pack_lh_b32_b16" => plain(|a: u32, b: u32| a & 0xffff | b & 0xffff_0000),
        "pack_hl_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b << 16),
        "pack_hh_b32_b16" => plain(|a: u32, b: u32| a >> 16 | b & 0xffff_0000),
        "flbit_i32" | "cls_i32" => return signed::<i32>("cls_i32"),
        "bitreplicate_b64_b32" => plain(|a: u32| {
            (0..32).fold(0u64, |all, bit| {
                all | (u64::from(a >> bit & 1) * 3) << (2 * bit)
            })
        }),
        _ => return None,
    })
}

/// A result with its SCC, which most instructions set when the result is not zero.
fn tested<T: Value>(bits: u64) -> (T, bool) {
    let value = T::unpack(bits);
    (value, value.pack() != 0)
}

fn width<T: Value>() -> u32 {
    T::TYPE.bits.into()
}

fn bit<T: Value>(index: u32) -> u64 {
    1 << (index % width::<T>())
}

fn leading_zeros<T: Value>(bits: u64) -> u32 {
    position(bits.leading_zeros() - (64 - width::<T>()), width::<T>())
}

fn trailing_zeros<T: Value>(bits: u64) -> u32 {
    position(bits.trailing_zeros().min(width::<T>()), width::<T>())
}

/// Each group of four bits that has any set.
fn quads(bits: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| bits >> (4 * quad) & 15 != 0)
}

fn of_any_width<T: Value>(stem: &str) -> Option<Formula> {
    macro_rules! logic {
        (|$a:ident, $b:ident| $bits:expr) => {
            plain(|a: T, b: T| {
                let ($a, $b) = (a.pack(), b.pack());
                tested::<T>($bits)
            })
        };
    }
    Some(match stem {
        "mov" => plain(|a: T| a),
        "cselect" | "cmov" => plain(|a: T, b: T, scc: bool| if scc { a } else { b }),
        "and" => logic!(|a, b| a & b),
        "or" => logic!(|a, b| a | b),
        "xor" => logic!(|a, b| a ^ b),
        "nand" => logic!(|a, b| !(a & b)),
        "nor" => logic!(|a, b| !(a | b)),
        "xnor" => logic!(|a, b| !(a ^ b)),
        "andn1" | "and_not0" => logic!(|a, b| !a & b),
        "andn2" | "and_not1" => logic!(|a, b| a & !b),
        "orn1" | "or_not0" => logic!(|a, b| !a | b),
        "orn2" | "or_not1" => logic!(|a, b| a | !b),
        "not" => plain(|a: T| tested::<T>(!a.pack())),
        "lshl" => plain(|a: T, by: u32| tested::<T>(a.pack() << (by % width::<T>()))),
        "lshr" => plain(|a: T, by: u32| tested::<T>(a.pack() >> (by % width::<T>()))),
        "bfm" => {
            plain(|count: u32, at: u32| T::unpack((bit::<T>(count) - 1) << (at % width::<T>())))
        }
        "bfe" => plain(|a: T, field: u32| {
            tested::<T>(a.pack() >> (field % width::<T>()) & first(field >> 16 & 0x7f))
        }),
        "brev" => plain(|a: T| T::unpack(a.pack().reverse_bits() >> (64 - width::<T>()))),
        "bcnt0_i32" => plain(|a: T| tested::<u32>((width::<T>() - a.pack().count_ones()).into())),
        "bcnt1_i32" => plain(|a: T| tested::<u32>(a.pack().count_ones().into())),
        "ff0_i32" => plain(|a: T| trailing_zeros::<T>(!a.pack())),
        "ff1_i32" | "ctz_i32" => plain(|a: T| trailing_zeros::<T>(a.pack())),
        "flbit_i32" | "clz_i32" => plain(|a: T| leading_zeros::<T>(a.pack())),
        "bitset0" => plain(|index: u32, old: T| T::unpack(old.pack() & !bit::<T>(index))),
        "bitset1" => plain(|index: u32, old: T| T::unpack(old.pack() | bit::<T>(index))),
        "bitcmp0" => plain(|a: T, index: u32| a.pack() & bit::<T>(index) == 0),
        "bitcmp1" => plain(|a: T, index: u32| a.pack() & bit::<T>(index) != 0),
        "wqm" => plain(|a: T| tested::<T>(quads(a.pack()).map(|quad| 15 << (4 * quad)).sum())),
        "quadmask" => plain(|a: T| tested::<T>(quads(a.pack()).map(|quad| 1 << quad).sum())),
        _ => return None,
    })
}

fn signed<T: Value + Into<i64>>(stem: &str) -> Option<Formula> {
    Some(match stem {
        "ashr" => plain(|a: T, by: u32| tested::<T>((a.into() >> (by % width::<T>())) as u64)),
        "bfe" => plain(|a: T, field: u32| {
            let unused = 64u32.saturating_sub(field >> 16 & 0x7f);
            let shifted = a.into() >> (field % width::<T>());
            tested::<T>(shifted.checked_shl(unused).map_or(0, |top| top >> unused) as u64)
        }),
        "flbit_i32" | "cls_i32" => {
            plain(|a: T| leading_zeros::<T>((a.into() ^ a.into() >> 63) as u64))
        }
        _ => return None,
    })
}
