//! Links for Windows, where our runtime does not run and the toolchain's own collector stands in.

use std::ffi::OsString;

use super::additions::Plan;
use super::request::Request;
use crate::cc::command_line::{CommandLine, Input};

/// Makes the linker take the collector out of its archive.
const ANCHOR: &str = "-include:__llvm_profile_offload_register_dynamic_module";

pub fn is_target(line: &CommandLine, target: &str) -> bool {
    line.cl_mode
        || target.contains("msvc")
        || target.ends_with("windows")
        || target.ends_with("win32")
}

pub fn link(request: &Request, plan: &mut Plan) {
    let Request {
        line,
        target,
        toolchain,
        machine,
        ..
    } = request;
    let architecture = target.split('-').next().unwrap_or(target);
    let lib = line
        .resource_dir
        .as_ref()
        .unwrap_or(&toolchain.driver.resource_dir)
        .join("lib");
    let places = [
        lib.join(target).join("clang_rt.profile_rocm.lib"),
        lib.join(format!(
            "{architecture}-pc-windows-msvc/clang_rt.profile_rocm.lib"
        )),
        lib.join(format!("windows/clang_rt.profile_rocm-{architecture}.lib")),
    ];
    let Some(library) = places.into_iter().find(|path| machine.is_file(path)) else {
        plan.warnings.push(format!(
            "device counts will be missing: on Windows they need clang_rt.profile_rocm, which is not in {}",
            lib.display()
        ));
        return;
    };
    // The driver adds both itself when it sees HIP.
    if line.has(Input::Hip) || line.hip_link {
        return;
    }
    let arguments: [OsString; 2] = [library.into(), ANCHOR.into()];
    if line.cl_mode {
        plan.msvc_link.extend(arguments);
    } else {
        plan.host_link.extend(
            arguments
                .into_iter()
                .flat_map(|argument| ["-Xlinker".into(), argument]),
        );
    }
}
