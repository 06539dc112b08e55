//! What all emulated chips have in common. `gpu_pgo_chips` has what tells them apart.

/// Pages are only allocated as they are touched.
pub const VRAM_BYTES: u64 = 16 << 30;
/// The rate of the clock that kernels read with `wall_clock64`.
pub const WALL_CLOCK_KHZ: u32 = 100_000;
