//! Gives a plan the files and facts of the machine that we run on.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;
use byteorder::{LittleEndian, ReadBytesExt};
use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::Toolchain;
use gpu_pgo_toolchain::cache::Cache;

use super::command_line::CommandLine;
use super::plan::Machine;
use super::{counter_mode, device_library};
use crate::payload;

pub struct ThisMachine<'a> {
    pub toolchain: &'a Toolchain,
    pub counting: Counting,
    /// Otherwise the flags are only printed, for a build that runs the compiler itself.
    pub runs_compiler: bool,
}

impl Machine for ThisMachine<'_> {
    fn runtime(&self) -> Result<PathBuf> {
        payload::RUNTIME.path()
    }

    fn header(&self) -> Result<PathBuf> {
        payload::HEADER.path()
    }

    fn device_library(&self, line: &CommandLine) -> Result<PathBuf> {
        device_library::build(self.toolchain, line)
    }

    fn counter_flags(
        &self,
        line: &CommandLine,
        vendor: Vendor,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<OsString>> {
        let abilities = &self.toolchain.abilities;
        let mut flags = counter_mode::job_flags(self.counting, abilities);
        if abilities.loads_libraries {
            flags.extend(counter_mode::hook_flags(&payload::HOOK.path()?));
        } else if !self.runs_compiler {
            warnings.extend(counter_mode::without_hook(self.counting, vendor, line)?);
        }
        Ok(flags)
    }

    fn file_with(&self, name: &str, contents: &[u8]) -> Result<PathBuf> {
        Cache::open()?.file_with(name, contents)
    }

    fn instrumentation_of(&self, profile: &Path) -> Instrumentation {
        // An indexed profile starts with its magic and its version word.
        let mut words = [0; 2];
        let _ =
            File::open(profile).and_then(|mut file| file.read_u64_into::<LittleEndian>(&mut words));
        Instrumentation::of_word(words[1])
    }

    fn is_file(&self, path: &Path) -> bool {
        path.exists() && !path.is_dir()
    }

    fn list(&self, directory: &Path) -> Option<Vec<OsString>> {
        let entries = directory.read_dir().ok()?;
        Some(entries.flatten().map(|entry| entry.file_name()).collect())
    }
}
