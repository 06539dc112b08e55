//! Any bytes may be run as a kernel without a panic. The fuzzer `execute` goes on from here.

use gpu_pgo_isa::chips::{CHIPS, Feature};
use gpu_pgo_isa::rig::run_garbage;

#[test]
fn every_opcode_with_random_operands() {
    let (mut random, mut executed) = (fastrand::Rng::with_seed(1), 0);
    let targets = CHIPS.into_iter().flat_map(|chip| [chip; 2]).zip(0..);
    for (chip, choice) in
        targets.filter(|(chip, choice)| choice & 1 == 0 || chip.has(Feature::Wave32))
    {
        for encoding in gpu_pgo_isa::inspect::encodings(chip) {
            let (high, low) = encoding.opcode;
            let fixed = encoding.mask | ((2 << (high - low)) - 1) << low;
            for opcode in (0..2 << (high - low)).flat_map(|opcode| [opcode; 10]) {
                let first = encoding.pattern | opcode << low | random.u32(..) & !fixed;
                let code = [first, random.u32(..), random.u32(..), u32::MAX].map(u32::to_le_bytes);
                if let Some(Err(fault)) = run_garbage(&[code.as_flattened(), &[choice]].concat()) {
                    executed += usize::from(fault.location.unwrap().address % 16 != 0);
                }
            }
        }
    }
    assert!(executed > 20_000, "only {executed} instructions ran");
}
