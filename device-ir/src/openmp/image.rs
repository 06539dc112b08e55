//! What a rewritten OpenMP unit needs in order to stay right in its image.

use crate::error::Error;
use crate::ir::{self, Edits, Module, Symbol};
use crate::names::{COUNTERS_PREFIX, NAMES_VARIABLE, RECORD_PREFIX};

/// By the flag that the front end gives such a module.
pub(crate) fn is_device_unit(ir: &str) -> bool {
    let mut metadata = ir.lines().rev().filter(|line| line.starts_with('!'));
    metadata.any(|line| line.contains("!\"openmp-device\""))
}

/// Keeps the link from turning a generic kernel, whose sequential code one thread runs, into one in
/// which all threads run that code and only one may write. Our votes would then count them all.
/// The optimiser leaves a kernel as it is if it can reach assembly with side effects.
pub(crate) fn keep_execution_mode(module: &mut Module, functions: &[Symbol]) -> Result<(), Error> {
    for &symbol in functions {
        let function = module.function(symbol);
        let edits = Edits::new(function);
        edits.before(function.start(0)).side_effect();
        edits.apply(module.function_mut(symbol))?;
    }
    Ok(())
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
