#![no_main]

use gpu_pgo_emulator_settings::{Gpus, MAX_GPUS};

libfuzzer_sys::fuzz_target!(|list: &str| {
    if let Ok(gpus) = list.parse::<Gpus>() {
        assert!((1..=MAX_GPUS).contains(&gpus.len()));
        assert_eq!(gpus.to_string().parse(), Ok(gpus));
    }
});
