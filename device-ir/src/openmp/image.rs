//! What a rewritten OpenMP unit needs in order to stay right in its image.

use crate::ir;
use crate::names::{COUNTERS_PREFIX, NAMES_VARIABLE, RECORD_PREFIX};

/// By the flag that the front end gives such a module.
pub(crate) fn is_device_unit(ir: &str) -> bool {
    let mut metadata = ir.lines().rev().filter(|line| line.starts_with('!'));
    metadata.any(|line| line.contains("!\"openmp-device\""))
}

/// Renames the variables for which the offload library of LLVM 20 to 22 searches an image. It would
/// write them to a profile of its own, or fail on those that are not exported.
pub(crate) fn hide_profile_symbols(ir: &str) -> String {
    let is_sought = |name: &str| {
        let mut starts = [COUNTERS_PREFIX, RECORD_PREFIX, NAMES_VARIABLE].into_iter();
        starts.any(|start| name.starts_with(start))
    };
    ir::prefix_globals(ir, |name| is_sought(name).then(|| "__gpu_pgo".into()))
}

/// A loop that counts cannot be vectorised, and for one with `simd` each optimiser would warn of that.
pub(crate) fn without_simd(ir: &str) -> String {
    let hint = |is_on| format!("= !{{!\"llvm.loop.vectorize.enable\", i1 {is_on}}}");
    ir.replace(&hint(true), &hint(false))
}
