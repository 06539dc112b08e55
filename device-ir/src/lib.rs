//! Rewrites instrumented device IR, as a plugin that clang loads into its device compiles.

mod constructors;
mod counting;
mod cuda;
mod llvm;
mod opencl;
mod plugin;

use llvm::{Machine, Module};
use plugin::Job;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Vendor {
    Amd,
    Nvidia,
}

/// Left in a module so that a later stage of the same compile passes over it.
const REWRITTEN: &str = "gpu_pgo.rewritten";

/// `machine` is there when code generation comes next, and absent when the output is IR.
fn rewrite(module: Module, machine: Option<Machine>, job: &Job) -> Result<(), String> {
    if module.has_mark(REWRITTEN) {
        return Ok(());
    }
    module.add_mark(REWRITTEN);
    if job.host {
        constructors::merge_lists(module);
        return match job.vendor {
            Vendor::Amd => Ok(()),
            Vendor::Nvidia => cuda::receive_mapping(module),
        };
    }
    opencl::drop_stub_mappings(module);
    counting::lower(module, machine, job)?;
    if job.vendor == Vendor::Nvidia {
        cuda::gather(module, job)?;
    }
    module.verify()
}
