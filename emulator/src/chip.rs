//! What each chip says about itself.

use std::ffi::CStr;

use gpu_pgo_emulator_settings::Chip;
use gpu_pgo_isa::Architecture;

use crate::abi::drm;

/// Pages are only allocated as they are touched.
pub const VRAM_BYTES: u64 = 16 << 30;
/// Few, because libraries size their grids by it, and one thread runs a whole grid.
pub const COMPUTE_UNITS: u64 = 4;
/// The rate of the clock that kernels read with `wall_clock64`.
pub const WALL_CLOCK_KHZ: u32 = 100_000;

pub struct Datasheet {
    pub architecture: Architecture,
    pub marketing_name: &'static CStr,
    pub target_version: u64,
    pub pci_device: u32,
    pub family: u32,
    pub wave_size: u64,
    pub simds_per_compute_unit: u64,
    pub waves_per_simd: u64,
}

pub fn datasheet(chip: Chip) -> &'static Datasheet {
    match chip {
        Chip::Gfx90a => &Datasheet {
            architecture: Architecture::Gfx90a,
            marketing_name: c"Emulated gfx90a",
            target_version: 90010,
            pci_device: 0x740f,
            family: drm::FAMILY_VEGA,
            wave_size: 64,
            simds_per_compute_unit: 4,
            waves_per_simd: 8,
        },
        Chip::Gfx1100 => &Datasheet {
            architecture: Architecture::Gfx1100,
            marketing_name: c"Emulated gfx1100",
            target_version: 110000,
            pci_device: 0x744c,
            family: drm::FAMILY_RDNA3,
            wave_size: 32,
            simds_per_compute_unit: 2,
            waves_per_simd: 16,
        },
    }
}
