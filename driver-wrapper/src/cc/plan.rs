//! From a command line to the arguments that it lacks. Nothing here touches a file or runs a program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::vendor::Vendor;

use super::command_line::{CommandLine, Input, Stage};
use super::profile::{Instrument, Profile, Scope, Side};
use super::{cuda, dropped_flags, host_link, link, profile_use};
use crate::toolchain::Toolchain;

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
    /// The command compiles GPU code with counters.
    pub counts_on_gpu: bool,
    pub has_cuda_mapping: bool,
    pub used_profiles: Vec<profile_use::Used>,
    pub warnings: Vec<String>,
}

/// What a plan is made from.
pub struct Request<'a> {
    pub line: &'a CommandLine,
    pub toolchain: &'a Toolchain,
    pub machine: &'a dyn Machine,
    pub target: &'a str,
    pub gpu: Option<Gpu>,
    /// What is asked of each GPU architecture.
    devices: Vec<Profile>,
}

impl Request<'_> {
    pub fn instrumented_device(&self) -> Option<&Profile> {
        self.devices
            .iter()
            .find(|profile| profile.instrument.is_some())
    }

    pub fn is_instrumented(&self) -> bool {
        self.instrumented_device().is_some() || self.line.profile(Side::Host).instrument.is_some()
    }
}

impl Plan {
    pub fn new(line: &CommandLine, toolchain: &Toolchain, machine: &dyn Machine) -> Result<Self> {
        let target = line
            .target
            .as_deref()
            .unwrap_or(&toolchain.driver.default_target);
        let gpu = gpu_of(line, target, toolchain);
        let mut plan = Self::default();
        let line = &profile_use::resolve(line, gpu, machine, &mut plan);
        let devices = match gpu {
            Some(Gpu { offload: false, .. }) => vec![line.profile(Side::Host)],
            _ => line
                .device_profiles()
                .into_iter()
                .map(|(_, profile)| profile)
                .collect(),
        };
        let request = Request {
            line,
            toolchain,
            machine,
            target,
            gpu,
            devices,
        };
        if line.has_source() {
            plan.add_compile_flags(&request)?;
        }
        if line.stage >= Stage::Compile {
            link::device(&request, &mut plan)?;
            host_link::add_runtime(&request, &mut plan)?;
        }
        Ok(plan)
    }

    fn add_compile_flags(&mut self, request: &Request) -> Result<()> {
        let Request { line, machine, .. } = request;
        if request.is_instrumented() && !line.cl_mode {
            let header = machine.header()?;
            self.compile.extend([
                "-idirafter".into(),
                header.parent().unwrap_or(&header).into(),
            ]);
        }
        let Some(gpu) = request.gpu.filter(|_| line.stage >= Stage::Compile) else {
            return Ok(());
        };
        if request.instrumented_device().is_some() {
            self.counts_on_gpu = true;
            self.compile
                .extend(machine.counter_flags(gpu.vendor, &mut self.warnings)?);
        }
        if !request.devices.iter().any(Profile::is_asked_for) {
            return Ok(());
        }
        match gpu.vendor {
            Vendor::Amd => self.add_amd_flags(request, gpu)?,
            Vendor::Nvidia => {
                self.compile
                    .extend(cuda::compile_flags(line, &request.toolchain.abilities)?);
                self.has_cuda_mapping = cuda::has_mapping(line);
            }
        }
        if request.toolchain.abilities.profiles_values {
            // Nothing on a GPU records call targets and copy sizes.
            self.compile
                .extend(gpu.scope().spell("-Wp,-mllvm,-disable-vp"));
        }
        Ok(())
    }

    fn add_amd_flags(&mut self, request: &Request, gpu: Gpu) -> Result<()> {
        let Request {
            line, toolchain, ..
        } = request;
        if toolchain.driver.drops_amd_flags {
            self.compile.extend(match gpu.offload {
                true => dropped_flags::restore(line, &toolchain.abilities)?,
                false => dropped_flags::restore_for_code_object(line, &toolchain.abilities),
            });
        } else if request.instrumented_device().is_some() {
            // Lanes share counters and MC/DC bitmaps, so a plain load and store would lose updates.
            self.compile
                .extend(gpu.scope().spell("-fprofile-update=atomic"));
        }
        let kind = request
            .instrumented_device()
            .and_then(|profile| profile.instrument);
        if kind == Some(Instrument::ContextSensitive) && !toolchain.abilities.counts_through_calls {
            // These counters ignore `-fprofile-update`.
            self.compile.extend(
                gpu.scope()
                    .spell("-Wp,-mllvm,-instrprof-atomic-counter-update-all"),
            );
        }
        let shows_device_ir =
            gpu.offload && line.device_only && line.emits_ir && !line.old_offload_driver;
        if shows_device_ir && toolchain.driver.defers_to_link {
            // An ordinary compile leaves this to LTO. Done now, it would rename `__device__`
            // functions for the profile, and the IR would not show the weights that they really get.
            self.compile.extend(
                gpu.scope()
                    .spell("-Wp,-mllvm,-amdgpu-internalize-symbols=false"),
            );
        }
        Ok(())
    }

    /// The user's arguments, untouched and in order, with ours among them.
    pub fn apply(&self, line: &CommandLine, args: &[OsString], runs_ccache: bool) -> Vec<OsString> {
        let end = line.end_of_options.unwrap_or(args.len());
        // The runtime follows the user's objects, and precedes the archives whose entry points it replaces.
        let runtime_at = line.profile_archive.map_or(end, |archive| archive.min(end));
        let mut result = args[..runtime_at].to_vec();
        result.extend(self.host_link.iter().cloned());
        result.extend_from_slice(&args[runtime_at..end]);
        for flag in quietly(
            &[&self.compile[..], &self.device_link].concat(),
            line.cl_mode,
        ) {
            // ccache then hashes the flag as it is. It would give up on some of them, and reorder others.
            result.extend(runs_ccache.then(|| "--ccache-skip".into()));
            result.push(flag);
        }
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
    let (vendor, offload) = if Vendor::of_triple(target) == Some(Vendor::Amd) {
        (Vendor::Amd, false)
    } else if line.host_only {
        return None;
    } else if line.has(Input::Hip)
        || (toolchain.driver.implies_hip && (line.has(Input::Source) || line.has(Input::Cuda)))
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
