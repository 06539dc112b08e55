//! Takes back the attributes that counting makes untrue.
//!
//! The optimiser has noted what each function does not do, and so has the author of a `const` or
//! `pure` function. The counting code votes, writes memory and reads its block's number.

use crate::ir::{Callee, Module};
use crate::names::INTRINSIC_PREFIX;
use crate::settings::Settings;
use gpu_pgo_contract::llvm::symbol::SAMPLING_FUNCTION;

/// In every function, since any may call one that counts. A call repeats its callee's `memory`.
pub(super) fn allow_counting(module: &mut Module, settings: &Settings) {
    // What AMD's back end passes to a function, unless it has `amdgpu-no-` and that name.
    let mut inputs = vec!["workgroup-id-x", "cluster-id-x"];
    if settings.counting.sample.skips_blocks() || module.symbol(SAMPLING_FUNCTION).is_some() {
        inputs.extend(["workgroup-id-y", "workgroup-id-z", "dispatch-ptr"]);
        inputs.extend(["cluster-id-y", "cluster-id-z"]);
    }
    let may_count = |callee: &Callee| match callee {
        Callee::Global(name) => !name.starts_with(INTRINSIC_PREFIX),
        Callee::Pointer => true,
        Callee::Assembly { .. } => false,
    };
    for function in module.definitions() {
        module.change_attributes(function, |attributes| {
            attributes.add("convergent");
            attributes.remove("memory");
            attributes.remove("speculatable");
            for input in &inputs {
                attributes.remove(&format!("amdgpu-no-{input}"));
            }
        });
        module.remove_from_calls(function, "memory", may_count);
    }
}
