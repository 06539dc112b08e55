//! Any text is refused or rewritten, and reading and writing it changes nothing. `fixtures/ir` has seeds.
#![no_main]

use gpu_pgo_contract::counting::{Counting, Mode};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::{Settings, finish, mend_host, read_and_write, rewrite, without_counting};

libfuzzer_sys::fuzz_target!(|ir: &str| {
    let _ = mend_host(ir, &[]);
    let Ok(written) = read_and_write(ir) else {
        return;
    };
    assert_eq!(written, ir);
    // The length picks the settings, so that a seed is plain IR.
    let has = |bit: u32| ir.len() >> bit & 1 == 1;
    let settings = Settings {
        vendor: if has(0) { Vendor::Amd } else { Vendor::Nvidia },
        counting: Counting {
            mode: [Mode::Fast, Mode::Hit, Mode::Wave][ir.len() % 3],
            sample: if has(1) { "4" } else { "1" }.parse().unwrap(),
        },
        processor: if has(0) { "gfx942" } else { "sm_90" }.into(),
        has_old_back_end: has(5),
        features: String::new(),
        is_optimised: !(has(2) && has(3)),
        relocatable: has(4),
        is_mapped: false,
        hands_over_mapping: has(5),
        records_values: has(6),
    };
    let _ = without_counting(ir, &settings);
    if let Ok(Some(rewritten)) = rewrite(ir, &settings) {
        let _ = finish(rewritten.ir, &settings);
    }
});
