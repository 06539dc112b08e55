//! What the link of an AMD image lacks: the device library.

use std::ffi::{OsStr, OsString};

use anyhow::Result;
use gpu_pgo_contract::target::processor;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_profraw::Instrumentation;

use super::additions::Plan;
use super::request::Request;
use crate::cc::command_line::{Input, Stage};
use crate::cc::profile::DEFAULT_PATTERN;

pub fn add_library(request: &Request, plan: &mut Plan) -> Result<()> {
    let Request { line, gpu, .. } = request;
    let is_amd = gpu.is_some_and(|gpu| gpu.vendor == Vendor::Amd);
    let is_code_object = gpu.is_some_and(|gpu| !gpu.offload);
    let needs_library = if is_code_object {
        line.stage == Stage::Link && request.is_instrumented()
    } else {
        // Objects may hold relocatable device code, and a link's flags need not say so.
        let links_objects = line.stage >= Stage::PartialLink && line.has(Input::Linked);
        (is_amd && request.instrumented_device().is_some())
            || (links_objects && request.is_instrumented())
    };
    let is_openmp = line.offloads_openmp();
    let mut arguments = match is_openmp {
        true => Vec::new(),
        false => context_sensitive_options(request, plan),
    };
    if needs_library {
        // OpenMP's units carry it, and it is here for HIP's among them. Up to LLVM 19 such a link cannot
        // compile it for an architecture with features, such as `gfx90a:xnack+`.
        let mut architectures = line.architectures.iter().chain(&line.openmp.architecture);
        if !is_openmp || architectures.all(|name| processor(name) == name) {
            arguments.push(request.machine.device_library(line)?.into());
        }
        // Only the library's bounds refer to some sections, and `--gc-sections` would drop those.
        let workarounds = request.toolchain.abilities.workarounds.iter();
        if is_openmp {
            // Up to LLVM 19 the link's own wrapper generates the code, and gives these arguments to clang.
            arguments.extend(["-z".into(), "nostart-stop-gc".into()]);
            for option in workarounds.filter(|_| line.stage >= Stage::PartialLink) {
                let option = format!("--offload-opt={option}");
                plan.device_link.extend(["-Xlinker".into(), option.into()]);
            }
        } else {
            arguments.push("-znostart-stop-gc".into());
            arguments.extend(workarounds.map(|option| format!("-plugin-opt={option}").into()));
        }
    }
    if (is_code_object || line.device_only) && needs_library {
        // Here the driver asks for a device archive of its own, even if it has none.
        plan.device_link.push("-noprofilelib".into());
    }
    let pass = match is_code_object {
        true if line.stage < Stage::Link => return Ok(()),
        true => "-Xlinker".to_owned(),
        false => format!("-Xoffload-linker-{}", request.toolchain.driver.amd_target),
    };
    plan.device_link.extend(
        arguments
            .into_iter()
            .flat_map(|argument| [OsString::from(&pass), argument]),
    );
    Ok(())
}

/// Under LTO, context-sensitive counts are made and used in the linker, which the new offload driver does not tell.
fn context_sensitive_options(request: &Request, plan: &Plan) -> Vec<OsString> {
    let file_option = |file: &OsStr| ["--lto-cs-profile-file=".as_ref(), file].join(OsStr::new(""));
    match request.instrumented_device() {
        Some(profile) if profile.instrument == Some(Instrumentation::ContextSensitive) => {
            let exact = match request.toolchain.abilities.samples_blocks {
                true => "-plugin-opt=-offload-pgo-sampling=0",
                false => "-plugin-opt=-instrprof-atomic-counter-update-all",
            };
            let file = profile
                .output
                .as_deref()
                .unwrap_or(DEFAULT_PATTERN.as_ref());
            vec![
                "--lto-cs-profile-generate".into(),
                file_option(file),
                exact.into(),
            ]
        }
        Some(_) => Vec::new(),
        // The linker takes one profile for all architectures.
        None => {
            let mut files = plan
                .used_profiles
                .iter()
                .filter(|used| used.is_for_device())
                .map(|used| &used.file);
            let only = files
                .next()
                .filter(|&first| files.all(|file| file == first));
            let is_hip = request
                .gpu
                .is_some_and(|gpu| gpu.offload && gpu.vendor == Vendor::Amd);
            Vec::from_iter(
                only.filter(|_| is_hip)
                    .map(|file| file_option(file.as_os_str())),
            )
        }
    }
}
