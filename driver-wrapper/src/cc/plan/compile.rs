//! What the compile of a source lacks, so that its GPU code is counted or optimised as asked.

use anyhow::{Result, ensure};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_job::LIBRARY_FLAG;
use gpu_pgo_profraw::Instrumentation;

use super::additions::{Plan, for_cc1};
use super::dropped_flags;
use super::request::{Gpu, Request};
use crate::cc::command_line::Stage;
use crate::cc::profile::Profile;

pub fn add_header(request: &Request, plan: &mut Plan) -> Result<()> {
    let Request { line, machine, .. } = request;
    if request.is_instrumented() && !line.cl_mode {
        let header = machine.header()?;
        plan.compile.extend([
            "-idirafter".into(),
            header.parent().unwrap_or(&header).into(),
        ]);
    }
    Ok(())
}

pub fn add_flags(request: &Request, plan: &mut Plan) -> Result<()> {
    let Request { line, machine, .. } = request;
    let Some(gpu) = request.gpu.filter(|_| line.stage >= Stage::Compile) else {
        return Ok(());
    };
    if request.instrumented_device().is_some() {
        plan.rewrites_device_code = true;
        plan.compile
            .extend(machine.counter_flags(line, gpu.vendor, &mut plan.warnings)?);
        if line.offloads_openmp() && gpu.vendor == Vendor::Amd {
            let library = machine.device_library(line)?;
            plan.compile
                .extend(for_cc1(vec![LIBRARY_FLAG.into(), library.into()]));
        }
    } else if gpu.offload
        && !line.offloads_openmp()
        && request.devices.iter().any(Profile::is_asked_for)
    {
        plan.rewrites_device_code = true;
        plan.compile
            .extend(machine.profile_use_flags(&mut plan.warnings)?);
    }
    if !request.devices.iter().any(Profile::is_asked_for) {
        return Ok(());
    }
    match gpu.vendor {
        Vendor::Amd => add_amd_flags(request, gpu, plan)?,
        Vendor::Nvidia => add_cuda_flags(request, plan)?,
    }
    if request.toolchain.abilities.profiles_values {
        // Nothing on a GPU records call targets and copy sizes.
        plan.compile
            .extend(gpu.scope().spell("-Wp,-mllvm,-disable-vp"));
    }
    Ok(())
}

fn add_amd_flags(request: &Request, gpu: Gpu, plan: &mut Plan) -> Result<()> {
    let Request {
        line, toolchain, ..
    } = request;
    if toolchain.driver.drops_amd_flags {
        plan.compile.extend(match gpu.offload {
            true => dropped_flags::restore(request)?,
            false => dropped_flags::restore_for_code_object(request),
        });
    } else if request.instrumented_device().is_some() {
        // Lanes share counters and MC/DC bitmaps, so a plain load and store would lose updates.
        plan.compile
            .extend(gpu.scope().spell("-fprofile-update=atomic"));
    }
    let kind = request
        .instrumented_device()
        .and_then(|profile| profile.instrument);
    if kind == Some(Instrumentation::ContextSensitive) && !toolchain.abilities.counts_through_calls
    {
        // These counters ignore `-fprofile-update`.
        plan.compile.extend(
            gpu.scope()
                .spell("-Wp,-mllvm,-instrprof-atomic-counter-update-all"),
        );
    }
    let shows_device_ir =
        gpu.offload && line.device_only && line.emits_ir && !line.old_offload_driver;
    if shows_device_ir && toolchain.driver.defers_to_link {
        // An ordinary compile leaves this to LTO. Done now, it would rename `__device__`
        // functions for the profile, and the IR would not show the weights that they really get.
        plan.compile.extend(
            gpu.scope()
                .spell("-Wp,-mllvm,-amdgpu-internalize-symbols=false"),
        );
    }
    Ok(())
}

fn add_cuda_flags(request: &Request, plan: &mut Plan) -> Result<()> {
    let abilities = &request.toolchain.abilities;
    ensure!(
        abilities.counts_cuda,
        "profiles of CUDA device code need clang 21 or later, and this is clang {}; \
         for the host's alone, put -Xarch_host before each profile flag",
        abilities.major
    );
    plan.compile.extend(dropped_flags::restore(request)?);
    plan.has_cuda_mapping = request.devices.iter().any(Profile::is_mapped);
    Ok(())
}
