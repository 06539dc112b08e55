//! The options that several commands share.

use std::path::PathBuf;

use gpu_pgo_toolchain::llvm_tools::ToolFinder;

pub const DEFAULT_PROFILES: &str = "profiles";

#[derive(clap::Args)]
pub struct Profiles {
    /// The directory of the raw profiles
    #[arg(long = "profiles", value_name = "DIR", default_value = DEFAULT_PROFILES)]
    pub directory: PathBuf,
}

#[derive(clap::Args)]
pub struct LlvmBin {
    /// Take llvm-profdata and llvm-cov from this directory [default: $GPU_PGO_LLVM_BIN, or any that fit]
    #[arg(long, value_name = "DIR")]
    llvm_bin: Option<PathBuf>,
}

impl LlvmBin {
    pub fn finder(self) -> ToolFinder {
        ToolFinder::new(self.llvm_bin)
    }
}
