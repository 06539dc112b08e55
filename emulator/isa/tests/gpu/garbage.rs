//! Any bytes may be run as a kernel, or read as a code object, without a panic. The fuzzer shares this file.

use std::cell::Cell;

use gpu_pgo_isa::chips::CHIPS;
use gpu_pgo_isa::{Fault, Outcome, Supervisor, kernel_name};

use crate::rig::{Gpu, words};

/// Gives a kernel one turn.
#[derive(Default)]
struct Impatient(Cell<bool>);

impl Supervisor for Impatient {
    fn cancelled(&self) -> bool {
        self.0.replace(true)
    }

    fn interrupt(&self, _: u32) {}
}

/// The last byte picks the target. `s[0:1]` points to a page of memory.
pub fn run(bytes: &[u8]) -> Option<Result<Outcome, Box<Fault>>> {
    let (&choice, code) = bytes.split_last()?;
    let gpu = Gpu::new(CHIPS[usize::from(choice / 2) % CHIPS.len()]);
    let image = gpu.buffer(&words(code));
    kernel_name(image.address + 64, &gpu);
    let kernel = gpu.descriptor(image.address, choice & 1 != 0);
    Some(gpu.processor.dispatch(
        &gpu.prepare(kernel, [50, 1, 1], [50, 1, 1], &[]),
        &gpu,
        &Impatient::default(),
    ))
}

#[test]
fn every_opcode_with_random_operands() {
    use gpu_pgo_isa::chips::Feature;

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
                if let Some(Err(fault)) = run(&[code.as_flattened(), &[choice]].concat()) {
                    executed += usize::from(fault.location.unwrap().address % 16 != 0);
                }
            }
        }
    }
    assert!(executed > 20_000, "only {executed} instructions ran");
}
