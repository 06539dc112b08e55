//! What the probe found, in words for `gpu-pgo doctor`.

use crate::Toolchain;

impl Toolchain {
    /// Each is a subject and what holds for it.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let Self { driver, abilities } = self;
        let choice = |holds: bool, yes: &str, no: &str| if holds { yes } else { no }.to_owned();
        vec![
            (
                "targets",
                format!("{} and {}", driver.default_target, driver.amd_target),
            ),
            (
                "profile flags",
                choice(
                    driver.drops_amd_flags,
                    "the driver keeps them from AMD GPUs, so gpu-pgo puts them back",
                    "the driver passes them to AMD GPUs",
                ),
            ),
            (
                "counting",
                choice(
                    abilities.counts_through_calls,
                    "through __llvm_profile_instrument_gpu",
                    "with atomic adds",
                ),
            ),
            (
                "own sampling",
                choice(
                    abilities.samples_blocks,
                    "yes, which gpu-pgo turns off",
                    "none",
                ),
            ),
            (
                "device jobs",
                choice(
                    abilities.loads_libraries,
                    "taken over by a library that clang loads",
                    "run by `gpu-pgo cc`, as this clang can load no library",
                ),
            ),
            (
                "AMD code",
                choice(
                    driver.defers_to_link,
                    "generated in the device link",
                    "generated in the compile",
                ),
            ),
            (
                "options against LLVM's faults",
                abilities.workarounds.join(" "),
            ),
            (
                "CUDA",
                choice(abilities.counts_cuda, "can be counted", "cannot be counted"),
            ),
        ]
    }
}
