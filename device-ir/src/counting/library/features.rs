//! What the counting code may use of a processor.

use gpu_pgo_contract::target;

/// Compute capabilities, as in `sm_80`.
const FIRST_WITH_REDUX: u32 = 80;
/// NVIDIA's data-centre GPUs. A wrong guess here only costs speed.
const WITH_FAST_DOUBLES: [u32; 5] = [60, 70, 80, 90, 100];

/// AMD's processors have neither.
#[derive(Clone, Copy)]
pub(crate) struct Features {
    /// One instruction combines a value over the wave.
    pub(crate) has_redux: bool,
    /// Adding doubles is as fast as adding integers.
    pub(crate) has_fast_doubles: bool,
}

impl Features {
    pub(super) fn of(processor: &str) -> Self {
        let capability = target::cuda_capability(processor);
        Self {
            has_redux: capability.is_some_and(|number| number >= FIRST_WITH_REDUX),
            has_fast_doubles: capability.is_some_and(|number| WITH_FAST_DOUBLES.contains(&number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_processor_is_known_by_its_number_and_not_by_its_letters() {
        for (processor, expected) in [
            ("sm_70", (false, true)),
            ("sm_75", (false, false)),
            ("sm_86", (true, false)),
            ("sm_90a", (true, true)),
            ("sm_100f", (true, true)),
            ("sm_120", (true, false)),
            ("gfx90a", (false, false)),
            ("", (false, false)),
        ] {
            let features = Features::of(processor);
            let found = (features.has_redux, features.has_fast_doubles);
            assert_eq!(found, expected, "{processor}");
        }
    }
}
