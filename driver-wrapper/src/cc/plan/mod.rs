//! From a command line to the arguments that it lacks. Files are reached only through a [`Machine`],
//! and no program is run, so tests can give a plan any machine.

mod additions;
mod compile;
mod device_link;
mod dropped_flags;
mod host_link;
mod msvc;
mod openmp;
mod profile_use;
mod request;

pub use additions::{Plan, UsedProfile, for_cc1, quietly};
pub use request::Machine;

use anyhow::Result;
use gpu_pgo_toolchain::Toolchain;

use super::command_line::{CommandLine, Stage};
use request::{Gpu, Request};

pub fn make(line: &CommandLine, toolchain: &Toolchain, machine: &dyn Machine) -> Result<Plan> {
    let target = (line.target.as_deref()).unwrap_or(&toolchain.driver.default_target);
    let gpu = Gpu::of(line, target, toolchain);
    let mut plan = Plan::default();
    let line = &mut profile_use::resolve(line, gpu, machine, &mut plan);
    line.openmp.is_beside_hip |= toolchain.driver.implies_hip;
    let request = Request::new(line, toolchain, machine, target, gpu);
    let is_uncounted = openmp::leave_uncounted(&request, &mut plan);
    if line.has_source() {
        compile::add_header(&request, &mut plan)?;
    }
    if line.has_source() && !is_uncounted {
        compile::add_flags(&request, &mut plan)?;
    }
    if line.stage >= Stage::Compile {
        if !is_uncounted {
            device_link::add_library(&request, &mut plan)?;
        }
        host_link::add_runtime(&request, &mut plan)?;
    }
    Ok(plan)
}

#[cfg(test)]
mod tests;
