//! The files that travel inside the command: the runtime, the emulator and the compiler's hook among them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gpu_pgo_contract::libraries;
use gpu_pgo_toolchain::cache::Cache;
use gpu_pgo_toolchain::files;

pub struct Part {
    /// Where a release archive has it, below its root.
    directory: &'static str,
    name: &'static str,
    bytes: &'static [u8],
}

pub static RUNTIME: Part = Part {
    directory: "lib",
    name: libraries::RUNTIME,
    bytes: include_bytes!(env!("PAYLOAD_RUNTIME")),
};

/// The runtime, for programs that are not linked with it.
pub static PRELOAD: Part = Part {
    directory: "lib",
    name: libraries::PRELOAD,
    bytes: include_bytes!(env!("PAYLOAD_PRELOAD")),
};

pub static EMULATOR: Part = Part {
    directory: "lib",
    name: libraries::EMULATOR,
    bytes: include_bytes!(env!("PAYLOAD_EMULATOR")),
};

pub static HOOK: Part = Part {
    directory: "lib",
    name: libraries::HOOK,
    bytes: include_bytes!(env!("PAYLOAD_HOOK")),
};

pub static HEADER: Part = Part {
    directory: "include",
    name: "gpu_pgo.h",
    bytes: include_bytes!("../../runtime/include/gpu_pgo.h"),
};

static CMAKE_MODULE: Part = Part {
    directory: "lib/cmake/GpuPgo",
    name: "GpuPgoConfig.cmake",
    bytes: include_bytes!("../../cmake/GpuPgoConfig.cmake"),
};

/// Writes every part below `root`, as a release archive has them.
pub fn unpack(root: &Path) -> Result<()> {
    for part in [&RUNTIME, &PRELOAD, &EMULATOR, &HOOK, &HEADER, &CMAKE_MODULE] {
        // A running program may have the old file mapped, so that is not written over.
        files::replace(&root.join(part.directory).join(part.name), part.bytes)?;
    }
    Ok(())
}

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
        (fs::read(&path).ok()? == self.bytes).then_some(path)
    }
}
