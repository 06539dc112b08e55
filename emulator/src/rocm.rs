//! Whether the program's ROCm is new enough for the emulated chips.

use gpu_pgo_chips::CHIPS;
use gpu_pgo_emulator_settings::Gpus;

use crate::{report, sys};

/// ROCr skips a GPU that it has never heard of, and says nothing. It holds the name of each that it has.
pub fn warn_of_unknown_chips(gpus: &Gpus) {
    let library = sys::mappings().find(|mapping| mapping.path.contains("/libhsa-runtime64.so"));
    let Some((Ok(bytes), path)) = library.map(|found| (std::fs::read(&found.path), found.path))
    else {
        return;
    };
    for chip in CHIPS {
        let name = chip.name.as_bytes();
        if gpus.iter().any(|gpu| gpu.chip == chip)
            && !bytes.windows(name.len()).any(|text| text == name)
        {
            report::warn(format_args!(
                "this ROCm is too old for {chip}, and will not see that GPU ({path})"
            ));
        }
    }
}
