//! Whether the program's ROCm is new enough for the emulated chips.

use gpu_pgo_chips::CHIPS;
use gpu_pgo_emulator_settings::Gpus;

use crate::{report, sys};

/// ROCr's library holds the name of each chip that it knows. It skips any other GPU in silence, as 6.3
/// does a gfx950.
pub fn warn_of_unknown_chips(gpus: &Gpus) {
    let library = sys::mappings().find(|mapping| mapping.path.contains("/libhsa-runtime64.so"));
    let Some((Ok(bytes), path)) = library.map(|found| (std::fs::read(&found.path), found.path))
    else {
        return;
    };
    for chip in CHIPS {
        if gpus.iter().any(|gpu| gpu.chip == chip)
            && memchr::memmem::find(&bytes, chip.name.as_bytes()).is_none()
        {
            report::warn(format_args!(
                "this ROCm is too old for {chip}, and will not see that GPU ({path})"
            ));
        }
    }
}
