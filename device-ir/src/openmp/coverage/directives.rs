//! The names by which the code that clang makes for a directive is known.

use crate::ir::{Function, Locations};
use gpu_pgo_contract::coverage_mapping::Position;
use gpu_pgo_contract::llvm::symbol::{OPENMP_KERNEL_PREFIX, OPENMP_OUTLINED};

/// How the labels of the blocks of a directive's loop begin.
pub(super) const CONDITION: &str = "%omp.inner.for.cond";
pub(super) const BODY: &str = "%omp.inner.for.body";
pub(super) const LATCH: &str = "%omp.inner.for.inc";

/// How the names of the functions of OpenMP's host, device and offload libraries begin.
const RUNTIME_PREFIXES: [&str; 2] = ["__kmpc_", "__tgt_"];

/// Makes room for a variable that the threads of a team share.
pub(super) const SHARE: &str = "__kmpc_alloc_shared";
/// Calls that have the place of a variable, a scope or a pragma, but are made elsewhere.
const MISPLACED: [&str; 4] = [
    SHARE,
    "__kmpc_global_thread_num",
    "__kmpc_free_shared",
    "llvm.lifetime.",
];

/// Whether some text of a function shows that clang made it, or a part of it, for a directive.
pub(in crate::openmp) fn may_have_directives(text: &str) -> bool {
    let signs = ["omp.", "omp$", OPENMP_OUTLINED, OPENMP_KERNEL_PREFIX];
    (signs.iter().chain(&RUNTIME_PREFIXES)).any(|sign| text.contains(sign))
}

pub(super) fn has_directives(function: &Function) -> bool {
    let labels = function.blocks.iter().map(|block| &*block.label);
    let callees = function.instructions().filter_map(|at| at.called_name());
    let mut names = labels.chain(callees).chain([&*function.name]);
    names.any(may_have_directives)
}

pub(super) fn is_outlined(function: &Function) -> bool {
    function.name.contains(OPENMP_OUTLINED) || function.name.starts_with(OPENMP_KERNEL_PREFIX)
}

/// The places of the pragmas that clang made calls or loops for.
pub(super) fn pragmas(
    function: &Function,
    locations: &Locations,
) -> impl Iterator<Item = Position> {
    let opens = |name: &str| {
        RUNTIME_PREFIXES.iter().any(|start| name.starts_with(start))
            && !name.starts_with("__kmpc_end_")
            && !is_misplaced(name)
    };
    let calls = function.instructions();
    let calls = calls.filter(move |at| at.called_name().is_some_and(opens));
    let loops = (function.blocks.iter()).filter(|block| block.label.starts_with(CONDITION));
    let all = calls.chain(loops.map(|block| block.terminator()));
    all.filter_map(|at| locations.position(function, at))
}

pub(super) fn is_misplaced(callee: &str) -> bool {
    MISPLACED.iter().any(|start| callee.starts_with(start))
}
