//! One row for each chip. `docs/emulator.md` says how to add one.

use crate::Feature::*;
use crate::HardwareRegister::*;
use crate::{Chip, Family};

pub static CHIPS: [&Chip; 4] = [&GFX90A, &GFX942, &GFX950, &GFX1100];

/// CDNA 2 (MI210).
pub static GFX90A: Chip = Chip {
    name: "gfx90a",
    marketing_name: c"Emulated gfx90a",
    target_version: 90010,
    pci_device: 0x740f,
    family: Family::Gfx9,
    dies: 1,
    compute_units_per_die: 4,
    simds_per_compute_unit: 4,
    waves_per_simd: 8,
    lds_bytes: 64 << 10,
    features: &[TargetIdModes, Accumulators, ArgumentPreload, SubDword],
    hardware_registers: &[
        (1, Mode),
        (2, Status),
        (3, TrapStatus),
        (4, HwId),
        (15, MemoryBases),
    ],
    opcodes: include_str!("../opcodes/gfx90a.txt"),
};

/// CDNA 3 (MI300X).
pub static GFX942: Chip = Chip {
    name: "gfx942",
    marketing_name: c"Emulated gfx942",
    target_version: 90402,
    pci_device: 0x74a1,
    dies: 8,
    compute_units_per_die: 1,
    features: &[
        TargetIdModes,
        Accumulators,
        ArgumentPreload,
        SubDword,
        ScratchAddressFlag,
        MatrixNegation,
    ],
    hardware_registers: &[
        (1, Mode),
        (2, Status),
        (3, TrapStatus),
        (4, HwId),
        (15, MemoryBases),
        (20, XccId),
    ],
    opcodes: include_str!("../opcodes/gfx942.txt"),
    ..GFX90A
};

/// CDNA 4 (MI350X).
pub static GFX950: Chip = Chip {
    name: "gfx950",
    marketing_name: c"Emulated gfx950",
    target_version: 90500,
    pci_device: 0x75a0,
    lds_bytes: 160 << 10,
    features: &[
        TargetIdModes,
        Accumulators,
        ArgumentPreload,
        SubDword,
        ScratchAddressFlag,
        MatrixNegation,
        OcpFloats,
    ],
    opcodes: include_str!("../opcodes/gfx950.txt"),
    ..GFX942
};

/// RDNA 3 (RX 7900).
pub static GFX1100: Chip = Chip {
    name: "gfx1100",
    marketing_name: c"Emulated gfx1100",
    target_version: 110000,
    pci_device: 0x744c,
    family: Family::Gfx11,
    dies: 1,
    compute_units_per_die: 4,
    simds_per_compute_unit: 2,
    waves_per_simd: 16,
    lds_bytes: 64 << 10,
    features: &[
        Wave32,
        Dpp8,
        RegisterHalves,
        CompareWritesOnlyExec,
        PermuteWithinHalves,
        ScratchAddressFlag,
        FreeRegistersMessage,
    ],
    hardware_registers: &[
        (1, Mode),
        (2, Status),
        (3, TrapStatus),
        (15, MemoryBases),
        (20, FlatScratch),
        (21, FlatScratch),
        (23, HwId1),
        (24, HwId2),
        (29, ShaderCycles),
    ],
    opcodes: include_str!("../opcodes/gfx1100.txt"),
};
