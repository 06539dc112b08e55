//! The files that travel inside the command: the runtime, its header and the emulator.

use std::path::PathBuf;

use anyhow::Result;

use crate::cache::Cache;

pub struct Part {
    /// Where a release archive has it, below its root.
    directory: &'static str,
    name: &'static str,
    bytes: &'static [u8],
}

pub static RUNTIME: Part = Part {
    directory: "lib",
    name: "libgpu_pgo_rt.a",
    bytes: &[],
};

pub static EMULATOR: Part = Part {
    directory: "lib",
    name: "libgpu_pgo_emulator.so",
    bytes: &[],
};

pub static PLUGIN: Part = Part {
    directory: "lib",
    name: "libgpu_pgo_device_ir.so",
    bytes: &[],
};

pub static HEADER: Part = Part {
    directory: "include",
    name: "gpu_pgo.h",
    bytes: &[],
};

impl Part {
    /// The part as a file: the release archive's own if it is this build's, or else one in the cache.
    pub fn path(&self) -> Result<PathBuf> {
        match self.installed() {
            Some(path) => Ok(path),
            None => Cache::open()?.file_with(self.name, self.bytes),
        }
    }

    fn installed(&self) -> Option<PathBuf> {
        let program = std::env::current_exe().ok()?;
        let root = program.parent()?.parent()?;
        let path = root.join(self.directory).join(self.name);
        (std::fs::read(&path).ok()? == self.bytes).then_some(path)
    }
}
