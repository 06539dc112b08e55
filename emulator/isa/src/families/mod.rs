//! What instructions compute, as tables from a mnemonic to a formula. All chips share them.

pub mod atomic;
mod compare;
mod convert;
mod division;
mod float;
mod float_format;
mod formula;
mod integer;
pub mod scalar;
mod value;

pub use float_format::{FloatFormat, Rounding, next_seed, scale_factor, widening};
pub use formula::{Formula, MAX_SOURCES, Results, Sources};
pub use value::{Float, Half, Type, Value};

/// The formula of a vector instruction, named without its `v_`. `clamp` makes integer results saturate.
pub fn vector(name: &str, clamp: bool) -> Option<Formula> {
    if clamp && let Some(saturating) = integer::saturating(name) {
        return Some(saturating);
    }
    let found = integer::lookup(name)
        .or_else(|| compare::lookup(name))
        .or_else(|| convert::lookup(name))
        .or_else(|| float::lookup(name))
        .or_else(|| division::lookup(name))?;
    let integer_result = found.result.is_some_and(|result| !result.float);
    let integer_source = found.sources.first().is_some_and(|source| !source.float);
    (!(clamp && integer_result && integer_source)).then_some(found)
}
