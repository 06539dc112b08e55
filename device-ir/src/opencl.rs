//! Mends the coverage mapping of OpenCL kernels.
//!
//! Since clang 21 a kernel is a stub that calls its body. The stub gets a mapping but neither counters
//! nor a name, and for that `llvm-cov` refuses the whole code object.

use crate::cuda::registration::{discard, drop_entries};
use crate::llvm::{Module, Value};

const BODY_PREFIX: &str = "__profd___clang_ocl_kern_imp_";

pub(crate) fn drop_stub_mappings(module: Module) {
    let globals = module.globals();
    let named = |prefix| {
        globals
            .iter()
            .copied()
            .filter(move |global| global.name().starts_with(prefix))
    };
    if named(BODY_PREFIX).next().is_none() {
        return;
    }
    // Both kinds of record start with the hash of the function's name.
    let name_hash = |record: Value| record.initializer()?.elements().first()?.as_int();
    let counted: Vec<_> = named("__profd_").map(name_hash).collect();
    // The suffix marks a function that was emitted.
    let stubs: Vec<_> = named("__covrec_")
        .filter(|&record| record.name().ends_with('u') && !counted.contains(&name_hash(record)))
        .collect();
    drop_entries(module, "llvm.used", |entry| {
        module
            .base_and_offset(entry)
            .is_some_and(|(global, _)| stubs.contains(&global))
    });
    stubs.into_iter().for_each(discard);
}
