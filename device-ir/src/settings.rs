//! What the rewrite is told about a unit.

use gpu_pgo_contract::counting::Counting;
use gpu_pgo_contract::vendor::Vendor;

/// What a unit is compiled for, and how it is to count.
#[derive(Clone, Debug)]
pub struct Settings {
    pub vendor: Vendor,
    pub counting: Counting,
    /// As in `gfx942` or `sm_90`.
    pub processor: String,
    /// Whether AMD's back end is that of LLVM 19 or older.
    pub has_old_back_end: bool,
    /// As in `+wavefrontsize64`, with commas between.
    pub features: String,
    /// Whether the level is above `-O0`.
    pub is_optimised: bool,
    /// Whether the image may hold other units too.
    pub relocatable: bool,
    /// Whether a coverage mapping was asked for. Code from system headers alone still has none.
    pub is_mapped: bool,
    /// Whether a CUDA unit's coverage mapping goes to a host compile. Otherwise it stays in the image.
    pub hands_over_mapping: bool,
    /// Whether kernels record their launch values.
    pub records_values: bool,
}

impl Settings {
    /// What a function of ours needs among its attributes, or it would not be inlined.
    pub(crate) fn target_attributes(&self) -> String {
        let named = [
            ("target-cpu", &self.processor),
            ("target-features", &self.features),
        ];
        let given = named.into_iter().filter(|(_, value)| !value.is_empty());
        given
            .map(|(name, value)| format!("\"{name}\"=\"{value}\" "))
            .collect()
    }
}
