//! Any text is refused, left alone or specialised, and what is specialised can be read again.
#![no_main]

use gpu_pgo_contract::launch_values::{Kernel, LaunchValues, Launches, Seen, Source};
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_device_ir::read_and_write;
use gpu_pgo_device_ir::specialise::{Compiler, Resources, specialise};
use std::collections::HashMap;

/// Changes nothing, and finds that everything fits.
struct Idle;

impl Compiler for Idle {
    fn optimise(&self, ir: &str) -> Option<String> {
        Some(ir.into())
    }

    fn measure(&self, _: &str) -> HashMap<String, Resources> {
        [("k".into(), Resources::on_nvidia(16, 0))].into()
    }
}

libfuzzer_sys::fuzz_target!(|ir: &str| {
    // Those of the seeds' kernel.
    let argument = |index, offset| Source::Argument {
        index,
        offset,
        bytes: 4,
    };
    let kernel = Kernel {
        name: "k".into(),
        sources: vec![
            Source::Block,
            Source::Grid,
            argument(0, 8),
            argument(0, 12),
            argument(1, 0),
        ],
    };
    let (value, launches) = (ir.len() as u64 % 9, 1);
    let values = vec![vec![Seen { value, launches }]; kernel.sources.len()];
    let recorded = LaunchValues([(kernel, Launches { count: 1, values })].into());
    let specialised = specialise([ir, ir], &recorded, Vendor::Nvidia, &Idle);
    if let Some(ir) = specialised.ok().and_then(|it| it.ir) {
        read_and_write(&ir).unwrap();
    }
});
