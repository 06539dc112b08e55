//! What a plan is made from: the command, its compiler, and the machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::Toolchain;

use crate::cc::command_line::{CommandLine, Input};
use crate::cc::profile::{DEFAULT_PROFILE, Profile, Scope, Side};

/// What a plan needs from the machine. Files are made only when a plan asks for them.
pub trait Machine {
    /// The archive that a program links.
    fn runtime(&self) -> Result<PathBuf>;
    /// `gpu_pgo.h`.
    fn header(&self) -> Result<PathBuf>;
    /// What this command's AMD device link takes.
    fn device_library(&self, line: &CommandLine) -> Result<PathBuf>;
    /// The flags of the counter mode, for a compile of instrumented GPU code.
    fn counter_flags(
        &self,
        line: &CommandLine,
        vendor: Vendor,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<OsString>>;
    /// The same for a compile of HIP or CUDA with a profile.
    fn profile_use_flags(&self, warnings: &mut Vec<String>) -> Result<Vec<OsString>>;
    /// A file that outlasts the command.
    fn file_with(&self, name: &str, contents: &[u8]) -> Result<PathBuf>;
    /// What made the counts of an indexed profile. What is wrong with any other file is clang's to say.
    fn instrumentation_of(&self, profile: &Path) -> Instrumentation;
    fn is_file(&self, path: &Path) -> bool;
    /// The names in a directory; `None` if it is not one.
    fn list(&self, directory: &Path) -> Option<Vec<OsString>>;

    /// The file that clang reads for `-fprofile-use=PATH`.
    fn profile_at(&self, path: &Path) -> PathBuf {
        match self.list(path) {
            Some(_) => path.join(DEFAULT_PROFILE),
            None => path.to_owned(),
        }
    }
}

/// The GPU code of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub vendor: Vendor,
    /// It is HIP, CUDA or OpenMP, with a host side. Otherwise the GPU is the command's `--target`.
    pub offload: bool,
}

impl Gpu {
    pub fn of(line: &CommandLine, target: &str, toolchain: &Toolchain) -> Option<Self> {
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
        } else if line.has(Input::Source) && line.offloads_openmp() {
            // The job for any other target says itself that it is not counted.
            (Vendor::Amd, true)
        } else {
            return None;
        };
        Some(Self { vendor, offload })
    }

    /// Where a flag must be aimed to reach this code.
    pub fn scope(self) -> Scope {
        if self.offload {
            Scope::Device
        } else {
            Scope::All
        }
    }
}

pub struct Request<'a> {
    pub line: &'a CommandLine,
    pub toolchain: &'a Toolchain,
    pub machine: &'a dyn Machine,
    pub target: &'a str,
    pub gpu: Option<Gpu>,
    /// What is asked of each GPU architecture.
    pub devices: Vec<Profile>,
}

impl<'a> Request<'a> {
    pub fn new(
        line: &'a CommandLine,
        toolchain: &'a Toolchain,
        machine: &'a dyn Machine,
        target: &'a str,
        gpu: Option<Gpu>,
    ) -> Self {
        let devices = match gpu {
            Some(Gpu { offload: false, .. }) => vec![line.profile(Side::Host)],
            _ => Vec::from_iter(
                line.device_profiles()
                    .into_iter()
                    .map(|(_, profile)| profile),
            ),
        };
        Self {
            line,
            toolchain,
            machine,
            target,
            gpu,
            devices,
        }
    }

    pub fn instrumented_device(&self) -> Option<&Profile> {
        self.devices
            .iter()
            .find(|profile| profile.instrument.is_some())
    }

    pub fn is_instrumented(&self) -> bool {
        self.instrumented_device().is_some() || self.line.profile(Side::Host).instrument.is_some()
    }
}
