//! The programs that the `GPU_PGO_TEST_` variables choose. `docs/counters.md` lists those.

use super::program::KERNELS_IN_A_PROGRAM;

pub fn setting(name: &str, default: &str) -> String {
    std::env::var(format!("GPU_PGO_TEST_{name}")).unwrap_or_else(|_| default.into())
}

pub fn seeds() -> impl Iterator<Item = u64> {
    let number = |name, default| setting(name, default).parse::<u64>().expect(name);
    let programs = number("KERNELS", "24").div_ceil(KERNELS_IN_A_PROGRAM as u64);
    (number("SEED", "0")..).take(programs as usize)
}

/// The compiler's flags for the program of that seed.
pub fn flags(seed: u64) -> &'static str {
    const FLAGS: [&str; 7] = ["-O2", "-O3", "-O2 -fgpu-rdc", "-O3", "-O1", "-O3 -g", "-Os"];
    FLAGS[seed as usize % FLAGS.len()]
}
