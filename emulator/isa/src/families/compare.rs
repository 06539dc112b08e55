//! Comparisons, vector and scalar.

use super::formula::{fast, plain};
use super::{Float, Formula, Half, Value};

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// Each relation's index is the set of outcomes for which it holds.
const RELATIONS: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "t",
];

/// Takes names like `cmp_lt_f32`.
pub fn lookup(name: &str) -> Option<Formula> {
    let (relation, operands) = name.strip_prefix("cmp_")?.split_once('_')?;
    if relation == "class" {
        return Some(match operands {
            "f16" => plain(|a: Half, classes: u16| classes >> class(a) & 1 != 0),
            "f32" => fast(|a: f32, classes: u32| classes >> class(a) & 1 != 0),
            "f64" => fast(|a: f64, classes: u32| classes >> class(a) & 1 != 0),
            _ => return None,
        });
    }
    let relation = match relation {
        "ne" => "lg",
        "tru" => "t",
        other => other,
    };
    let outcomes = RELATIONS.iter().position(|&known| known == relation)? as u8;
    Some(match operands {
        "u16" => compare::<u16>(outcomes),
        "i16" => compare::<i16>(outcomes),
        "u32" => compare::<u32>(outcomes),
        "i32" => compare::<i32>(outcomes),
        "u64" => compare::<u64>(outcomes),
        "i64" => compare::<i64>(outcomes),
        "f16" => plain(move |a: Half, b: Half| holds(outcomes, a.widen(), b.widen())),
        "f32" => compare::<f32>(outcomes),
        "f64" => compare::<f64>(outcomes),
        _ => return None,
    })
}

fn compare<T: Value + PartialOrd>(outcomes: u8) -> Formula {
    fast(move |a: T, b: T| holds(outcomes, a, b))
}

#[inline(always)]
fn holds<T: PartialOrd>(outcomes: u8, a: T, b: T) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let wanted = |outcome: u8| outcomes & outcome != 0;
    less & wanted(LESS)
        | equal & wanted(EQUAL)
        | greater & wanted(GREATER)
        | !(less | equal | greater) & wanted(UNORDERED)
}

/// Signalling NaN, quiet NaN, and then the kinds of number from minus to plus infinity.
#[inline(always)]
fn class<T: Float>(value: T) -> u32 {
    let wide = value.widen();
    let size =
        u32::from(wide != 0.0) + u32::from(value.exponent() != 0) + u32::from(wide.is_infinite());
    let number = if wide.is_sign_negative() {
        5 - size
    } else {
        6 + size
    };
    if wide.is_nan() {
        (value.pack() >> (T::FRACTION_BITS - 1)) as u32 & 1
    } else {
        number
    }
}
