//! From a command line to the arguments that it lacks. Nothing here touches a file or runs a program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command_line::{CommandLine, Input, Stage};
use super::profile::{Profile, Scope, Side};
use super::rewrite::Vendor;
use super::{cuda, msvc, profile_use};
use crate::toolchain::Toolchain;

const RUNTIME_FLAGS: &str = include_str!("../../../runtime/link-flags.txt");

/// What a plan needs from the machine. Files are made only when a plan asks for them.
pub trait Machine {
    fn runtime(&self) -> Result<PathBuf>;
    fn header(&self) -> Result<PathBuf>;
    fn device_library(&self, line: &CommandLine) -> Result<PathBuf>;
    /// The flags of the counter mode, for a compile of instrumented GPU code.
    fn counter_flags(&self, vendor: Vendor, warnings: &mut Vec<String>) -> Result<Vec<OsString>>;
    fn is_file(&self, path: &Path) -> bool;
    /// The names in a directory; `None` if it is not one.
    fn list(&self, directory: &Path) -> Option<Vec<OsString>>;
}

/// The GPU code of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub vendor: Vendor,
    /// It is HIP or CUDA, with a host side. Otherwise the GPU is the command's `--target`.
    pub offload: bool,
}

impl Gpu {
    pub fn scope(self) -> Scope {
        if self.offload {
            Scope::Device
        } else {
            Scope::All
        }
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub compile: Vec<OsString>,
    pub device_link: Vec<OsString>,
    pub host_link: Vec<OsString>,
    /// Arguments for the `/link` section of `clang-cl`.
    pub msvc_link: Vec<OsString>,
    pub has_cuda_mapping: bool,
    pub used_profiles: Vec<profile_use::Used>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(line: &CommandLine, toolchain: &Toolchain, machine: &dyn Machine) -> Result<Self> {
        let target = line.target.as_deref().unwrap_or(&toolchain.default_target);
        let gpu = gpu_of(line, target, toolchain);
        let mut plan = Self::default();
        let line = &profile_use::resolve(line, gpu, machine, &mut plan);
        let devices: Vec<Profile> = match gpu {
            Some(Gpu { offload: false, .. }) => vec![line.profile(Side::Host)],
            _ => line
                .device_profiles()
                .into_iter()
                .map(|(_, profile)| profile)
                .collect(),
        };
        let instrumented_device = devices.iter().find(|profile| profile.instrument.is_some());
        let is_instrumented =
            instrumented_device.is_some() || line.profile(Side::Host).instrument.is_some();

        if is_instrumented && line.has_source() && !line.cl_mode {
            let header = machine.header()?;
            plan.compile.extend([
                "-idirafter".into(),
                header.parent().unwrap_or(&header).into(),
            ]);
        }
        if line.stage <= Stage::Preprocess {
            return Ok(plan);
        }
        if let Some(gpu) = gpu.filter(|_| line.has_source()) {
            if instrumented_device.is_some() {
                // Lanes share counters and MC/DC bitmaps, so a plain load and store would lose updates.
                if gpu.vendor == Vendor::Amd {
                    plan.compile
                        .extend(gpu.scope().spell("-fprofile-update=atomic"));
                }
                plan.compile
                    .extend(machine.counter_flags(gpu.vendor, &mut plan.warnings)?);
            }
            if gpu.vendor == Vendor::Nvidia && devices.iter().any(Profile::is_asked_for) {
                plan.compile
                    .extend(cuda::compile_flags(line, toolchain.major)?);
                plan.has_cuda_mapping = cuda::has_mapping(line);
            }
        }
        if !is_instrumented {
            return Ok(plan);
        }

        // Objects may hold relocatable device code, and a link's flags need not say so.
        let links_objects = line.stage >= Stage::PartialLink && line.has(Input::Linked);
        match gpu {
            Some(Gpu {
                offload: false,
                vendor,
            }) => {
                if vendor == Vendor::Amd && line.stage == Stage::Link {
                    plan.link_amd_code_object(line, machine)?;
                }
                return Ok(plan);
            }
            Some(Gpu {
                vendor: Vendor::Amd,
                ..
            }) if instrumented_device.is_some() => plan.link_hip_images(line, machine)?,
            _ if links_objects => plan.link_hip_images(line, machine)?,
            _ => {}
        }
        if line.stage == Stage::Link && !line.device_only {
            plan.link_host(line, target, toolchain, machine)?;
        }
        Ok(plan)
    }

    fn link_hip_images(&mut self, line: &CommandLine, machine: &dyn Machine) -> Result<()> {
        self.device_link = vec![
            "-Xoffload-linker-amdgcn-amd-amdhsa".into(),
            machine.device_library(line)?.into(),
        ];
        Ok(())
    }

    fn link_amd_code_object(&mut self, line: &CommandLine, machine: &dyn Machine) -> Result<()> {
        // Here the driver asks for a device archive of its own, even if it has none.
        self.device_link = vec![
            "-noprofilelib".into(),
            "-Xlinker".into(),
            machine.device_library(line)?.into(),
        ];
        Ok(())
    }

    fn link_host(
        &mut self,
        line: &CommandLine,
        target: &str,
        toolchain: &Toolchain,
        machine: &dyn Machine,
    ) -> Result<()> {
        if msvc::is_target(line, target) {
            msvc::link(line, target, toolchain, machine, self);
        } else if !target.starts_with(std::env::consts::ARCH)
            || !target.contains("linux")
            || target.contains("android")
        {
            self.warnings.push(format!(
                "device counts will be missing: this runtime is for {} Linux, and the target is {target}",
                std::env::consts::ARCH
            ));
        } else if !line.static_link {
            // A static program cannot load a GPU's driver, so it has nothing to collect.
            self.host_link = name_archive(&machine.runtime()?, toolchain);
            self.host_link
                .extend(RUNTIME_FLAGS.lines().map(OsString::from));
        }
        Ok(())
    }

    /// The user's arguments, untouched and in order, with ours among them.
    pub fn apply(&self, line: &CommandLine, args: &[OsString]) -> Vec<OsString> {
        let end = line.end_of_options.unwrap_or(args.len());
        // The runtime follows the user's objects, and precedes the archives whose entry points it replaces.
        let runtime_at = line.profile_archive.map_or(end, |archive| archive.min(end));
        let mut result = args[..runtime_at].to_vec();
        result.extend(self.host_link.iter().cloned());
        result.extend_from_slice(&args[runtime_at..end]);
        result.extend(quietly(
            &[&self.compile[..], &self.device_link].concat(),
            line.cl_mode,
        ));
        if !self.msvc_link.is_empty() && !line.has_linker_section && line.end_of_options.is_some() {
            // After `--` there can be no `/link`.
            let passed = self
                .msvc_link
                .iter()
                .flat_map(|arg| ["-Xlinker".into(), arg.clone()]);
            result.extend(quietly(&passed.collect::<Vec<_>>(), true));
            result.extend_from_slice(&args[end..]);
            return result;
        }
        result.extend_from_slice(&args[end..]);
        if !self.msvc_link.is_empty() && !line.has_linker_section {
            result.push("/link".into());
        }
        result.extend(self.msvc_link.iter().cloned());
        result
    }
}

/// The arguments that link the runtime archive, whatever `-x` is in force.
fn name_archive(archive: &Path, toolchain: &Toolchain) -> Vec<OsString> {
    if !toolchain.implies_hip {
        return vec!["-Xlinker".into(), archive.into()];
    }
    // hipcc unpacks every argument that ends in `.a`, and drops an `-Xlinker` before it.
    let mut directory = OsString::from("-L");
    directory.push(archive.parent().unwrap_or(archive));
    vec![directory, "-lgpu_pgo_rt".into()]
}

/// Our flags, such that one that a command has no use for cannot fail it under `-Werror`.
pub fn quietly(flags: &[OsString], cl_mode: bool) -> Vec<OsString> {
    if flags.is_empty() {
        return Vec::new();
    }
    let (start, end) = (
        "--start-no-unused-arguments".into(),
        "--end-no-unused-arguments".into(),
    );
    let spell = |flag: &OsString| {
        let mut word = OsString::from(if cl_mode { "/clang:" } else { "" });
        word.push(flag);
        word
    };
    [&start]
        .into_iter()
        .chain(flags)
        .chain([&end])
        .map(spell)
        .collect()
}

fn gpu_of(line: &CommandLine, target: &str, toolchain: &Toolchain) -> Option<Gpu> {
    let (vendor, offload) = if target.starts_with("amdgcn") {
        (Vendor::Amd, false)
    } else if line.host_only {
        return None;
    } else if line.has(Input::Hip)
        || (toolchain.implies_hip && (line.has(Input::Source) || line.has(Input::Cuda)))
    {
        (Vendor::Amd, true)
    } else if line.has(Input::Cuda) {
        (Vendor::Nvidia, true)
    } else {
        return None;
    };
    Some(Gpu { vendor, offload })
}

#[cfg(test)]
mod tests;
