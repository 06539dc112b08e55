//! The GPUs that the emulator knows. All that tells one from another is a row of `table`.

mod table;

use std::ffi::CStr;
use std::fmt;
use std::hash::{Hash, Hasher};

pub use table::{CHIPS, GFX90A, GFX942, GFX950, GFX1100};

/// Every chip's memory. Pages are only allocated as they are touched.
pub const VRAM_BYTES: u64 = 16 << 30;
/// The rate of the clock that kernels read with `wall_clock64`.
pub const WALL_CLOCK_MHZ: u32 = 100;
/// The rate of the clock that kernels read with `clock64`.
pub const SHADER_CLOCK_MHZ: u32 = 1700;

/// One model of GPU.
pub struct Chip {
    /// LLVM's name for the processor.
    pub name: &'static str,
    /// What `hipDeviceProp_t::name` says.
    pub marketing_name: &'static CStr,
    /// The driver's spelling of the name: major × 10,000 + minor × 100 + stepping.
    pub target_version: u32,
    pub pci_device: u32,
    pub family: Family,
    /// The dies (XCCs) that share a dispatch's workgroups.
    pub dies: u32,
    /// Libraries size their grids by this. One thread runs a whole grid, so it is far below the real chip's.
    pub compute_units_per_die: u32,
    pub simds_per_compute_unit: u32,
    pub waves_per_simd: u32,
    /// The most LDS that a workgroup can have.
    pub lds_bytes: u32,
    pub features: &'static [Feature],
    /// What `s_getreg_b32` can read, by number.
    pub hardware_registers: &'static [(u32, HardwareRegister)],
    /// A format's name heads its lines of `OPCODE MNEMONIC`. An instruction exists if it is listed.
    pub opcodes: &'static str,
}

/// Chips of one family have the fields of their instructions in the same places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gfx9,
    Gfx11,
}

/// A way in which chips differ that their lists of opcodes do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The `sramecc` and `xnack` modes of a target id.
    TargetIdModes,
    /// A kernel may ask for waves of 32 lanes, in place of 64.
    Wave32,
    /// A second file of vector registers, for matrix products.
    Accumulators,
    /// A kernel may ask to start with arguments in scalar registers.
    ArgumentPreload,
    /// Short formats can pick bytes and halves of their operands (SDWA).
    SubDword,
    /// DPP has a form for groups of eight lanes, and can read inactive lanes.
    Dpp8,
    /// Every 16-bit operand is one half of a register.
    RegisterHalves,
    /// `v_cmpx` writes EXEC, and no other mask.
    CompareWritesOnlyExec,
    /// `ds_permute` and `ds_bpermute` stay within 32 lanes.
    PermuteWithinHalves,
    /// A scratch instruction says with a bit that it has a vector address, so it may have both kinds.
    ScratchAddressFlag,
    /// A wave can give its vector registers back early.
    FreeRegistersMessage,
    /// In f64 matrix products, the field that would rearrange B negates the operands.
    MatrixNegation,
    /// 8-bit floats are the Open Compute Project's, and not AMD's earlier ones that lack -0 (FNUZ).
    OcpFloats,
}

/// A register that `s_getreg_b32` reads. Chips number them differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    Status,
    /// Exceptions so far.
    TrapStatus,
    /// The wave's slot, its SIMD and its compute unit.
    HwId,
    /// What `HwId` holds, in RDNA's layout.
    HwId1,
    HwId2,
    MemoryBases,
    FlatScratch,
    ShaderCycles,
    XccId,
}

impl Chip {
    pub fn named(name: &str) -> Option<&'static Self> {
        CHIPS.into_iter().find(|chip| chip.name == name)
    }

    /// The chips' names, with commas between, for a message.
    pub fn all_names() -> String {
        CHIPS.map(|chip| chip.name).join(", ")
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn compute_units(&self) -> u32 {
        self.dies * self.compute_units_per_die
    }

    /// The lanes of a wave, unless a kernel asks for others.
    pub fn wave_size(&self) -> u32 {
        if self.has(Feature::Wave32) { 32 } else { 64 }
    }
}

impl PartialEq for Chip {
    fn eq(&self, other: &Self) -> bool {
        self.target_version == other.target_version
    }
}

impl Eq for Chip {}

impl Hash for Chip {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.target_version.hash(state);
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
