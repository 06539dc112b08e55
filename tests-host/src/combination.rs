//! A compiler, a ROCm release and an emulated GPU that are tested together.

use crate::{Sandbox, Toolchain};

#[derive(Clone, Copy)]
pub struct Combination {
    /// For `cargo xtask env`.
    pub options: &'static str,
    pub gpu: &'static str,
}

impl Combination {
    pub const CURRENT: Self = Self::new("--llvm 22 --rocm 7.2", "gfx942");
    /// With raw profile version 9.
    pub const OLD: Self = Self::new("--llvm 18 --rocm 6.3", "gfx90a");

    pub const fn new(options: &'static str, gpu: &'static str) -> Self {
        Self { options, gpu }
    }

    /// The one that `GPU_PGO_TEST_ENV` and `GPU_PGO_TEST_GPU` name, as `cargo xtask matrix` does.
    pub fn chosen() -> Self {
        let setting = |name, default| std::env::var(name).map_or(default, |text| &*text.leak());
        Self::new(
            setting("GPU_PGO_TEST_ENV", ""),
            setting("GPU_PGO_TEST_GPU", "gfx90a"),
        )
    }

    pub fn sandbox(self) -> Sandbox {
        Sandbox::new(Toolchain::with(self.options))
    }
}
