//! Holds a kernel with a copy to the occupancy of the plain one. On NVIDIA that keeps its largest
//! block too, and what a cooperative launch can count on.

use crate::cuda::limits::{CAP_ATTRIBUTE, resident_threads};
use crate::ir::Attributes;
use gpu_pgo_contract::vendor::Vendor;

const AMD_WAVES_ATTRIBUTE: &str = "amdgpu-waves-per-eu";
const MOST_NVIDIA_REGISTERS: u32 = 255;

/// What the back end gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// Those of one thread.
    pub registers: u32,
    /// The waves that fit on one of AMD's SIMDs, or the warps that have registers on one of NVIDIA's
    /// multiprocessors.
    pub waves: u32,
    /// In any unit.
    pub spills: u32,
}

impl Resources {
    pub fn on_nvidia(registers: u32, spills: u32) -> Self {
        Self {
            registers,
            waves: resident_threads(registers) / 32,
            spills,
        }
    }

    /// Spills are counted in the code, of which there is now twice as much.
    pub(super) fn is_as_good_as(self, plain: Self) -> bool {
        self.waves >= plain.waves && self.spills <= 2 * plain.spills
    }
}

/// Tells the back end to keep the occupancy of `plain`.
pub(super) fn limit(kernel: &mut Attributes, plain: Resources, vendor: Vendor) {
    match vendor {
        Vendor::Nvidia => {
            let keeps_waves = |&count: &u32| Resources::on_nvidia(count, 0).waves >= plain.waves;
            let most = (1..=MOST_NVIDIA_REGISTERS).rfind(keeps_waves);
            kernel.set(CAP_ATTRIBUTE, &most.unwrap_or(plain.registers).to_string());
        }
        Vendor::Amd => {
            let most = (kernel.value(AMD_WAVES_ATTRIBUTE)).and_then(|range| range.split_once(','));
            let most = most.map_or(String::new(), |(_, most)| format!(",{most}"));
            kernel.set(AMD_WAVES_ATTRIBUTE, &format!("{}{most}", plain.waves));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_the_most_that_keeps_the_occupancy() {
        for (registers, cap) in [(12, "32"), (33, "40"), (56, "56"), (81, "96"), (200, "255")] {
            let mut kernel = Attributes::default();
            limit(
                &mut kernel,
                Resources::on_nvidia(registers, 0),
                Vendor::Nvidia,
            );
            assert_eq!(kernel.value(CAP_ATTRIBUTE), Some(cap));
        }
    }
}
