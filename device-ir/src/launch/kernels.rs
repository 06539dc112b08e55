//! A unit's kernels, and how their threads learn where they are.

use crate::ir::{Module, Symbol};
use gpu_pgo_contract::vendor::Vendor;

pub(crate) const AXES: [&str; 3] = ["x", "y", "z"];

/// The kernels that have a body.
pub(crate) fn kernels(module: &Module) -> Vec<Symbol> {
    let mut kernels = module.definitions();
    kernels.retain(|&symbol| module.function(symbol).is_kernel());
    kernels
}

/// How the names of the intrinsics begin that give a thread's place in its block, and a block's in
/// the grid. The axis follows.
pub(crate) fn place_intrinsics(vendor: Vendor) -> [&'static str; 2] {
    match vendor {
        Vendor::Amd => ["llvm.amdgcn.workitem.id.", "llvm.amdgcn.workgroup.id."],
        Vendor::Nvidia => [
            "llvm.nvvm.read.ptx.sreg.tid.",
            "llvm.nvvm.read.ptx.sreg.ctaid.",
        ],
    }
}
