//! What the link of a program or library lacks: the runtime, and a build id.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use gpu_pgo_contract::libraries::RUNTIME;
use gpu_pgo_profraw::Instrumentation;

use super::additions::Plan;
use super::msvc;
use super::request::Request;
use crate::cc::command_line::Stage;
use crate::cc::profile::Side;

const RUNTIME_FLAGS: &str = include_str!("../../../../runtime/link-flags.txt");

pub fn add_runtime(request: &Request, plan: &mut Plan) -> Result<()> {
    let Request { line, target, .. } = request;
    let has_host = !line.device_only && request.gpu.is_none_or(|gpu| gpu.offload);
    if line.stage != Stage::Link || !has_host || !request.is_instrumented() {
        return Ok(());
    }
    if line.profile(Side::Host).instrument.is_none() && request.gpu.is_none() {
        // The flag that asks for the runtime is for the device, and the driver would call it unused.
        plan.host_link.push("-Qunused-arguments".into());
    }
    if msvc::is_target(line, target) {
        msvc::link(request, plan);
    } else if !target.starts_with(ARCH) || !target.contains("linux") || target.contains("android") {
        plan.warnings.push(format!("device counts will be missing: this runtime is for {ARCH} Linux, and the target is {target}"));
    } else if !line.static_link {
        // A static program cannot load a GPU's driver, so it has nothing to collect.
        plan.host_link.extend(name_archive(
            &request.machine.runtime()?,
            request.toolchain.driver.implies_hip,
        ));
        plan.host_link
            .extend(RUNTIME_FLAGS.lines().map(OsString::from));
        let counts_by_source =
            line.profile(Side::Host).instrument == Some(Instrumentation::FrontEnd);
        if counts_by_source && !line.chooses_build_id {
            // Nothing else tells the profiles of two programs apart whose functions have the same names.
            plan.host_link.push("-Wl,--build-id".into());
        }
    }
    Ok(())
}

/// The arguments that link the runtime archive, whatever `-x` is in force.
fn name_archive(archive: &Path, is_hipcc: bool) -> Vec<OsString> {
    if !is_hipcc {
        return vec!["-Xlinker".into(), archive.into()];
    }
    // hipcc unpacks every argument that ends in `.a`, and drops an `-Xlinker` before it.
    let mut directory = OsString::from("-L");
    directory.push(archive.parent().unwrap_or(archive));
    let name = RUNTIME.trim_start_matches("lib").trim_end_matches(".a");
    vec![directory, format!("-l{name}").into()]
}
