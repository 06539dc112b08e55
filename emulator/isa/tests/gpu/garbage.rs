//! No instruction and no operand makes the interpreter panic, with overflow checks on. The fuzzer `execute`
//! goes on from here.

use std::collections::HashSet;

use gpu_pgo_isa::chips::{CHIPS, Feature};
use gpu_pgo_isa::inspect::{Encoding, Format, encodings, mnemonic};
use gpu_pgo_isa::rig::run_garbage;

use crate::compile::Target;
use crate::snippets::count_finished;

#[test]
fn every_opcode_with_random_operands() {
    let (mut random, mut executed) = (fastrand::Rng::with_seed(1), 0);
    let targets = CHIPS.into_iter().flat_map(|chip| [chip; 2]).zip(0..);
    for (chip, choice) in
        targets.filter(|(chip, choice)| choice & 1 == 0 || chip.has(Feature::Wave32))
    {
        for encoding in encodings(chip) {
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

/// The operand fields that make an instruction compute from the registers that a snippet starts with.
fn operand_fields(format: Format) -> &'static [[u32; 2]] {
    const NOP: u32 = 0xbf80_0000;
    const CLAMP: u32 = 1 << 15;
    // v8 from v2, v4 and v6, or s20 from s12 and s14.
    const SOURCES: u32 = 0x102 | 0x104 << 9 | 0x106 << 18;
    match format {
        Format::Sop1 => &[[20 << 16 | 12, NOP]],
        Format::Sop2 => &[[20 << 16 | 14 << 8 | 12, NOP]],
        Format::Sopc => &[[14 << 8 | 12, NOP]],
        Format::Vop1 => &[[8 << 17 | 0x102, NOP]],
        Format::Vop2 => &[[8 << 17 | 4 << 9 | 0x102, NOP]],
        Format::Vop3 => &[[8, SOURCES], [8 | CLAMP, SOURCES]],
        Format::Vop3p => &[
            [8 | 1 << 14, SOURCES | 3 << 27],
            [8 | 1 << 14 | CLAMP, SOURCES | 3 << 27],
        ],
        _ => &[],
    }
}

/// Above, the registers hold little but zeros, and no formula overflows on those.
#[test]
fn every_formula_with_extreme_values() {
    let (mut seen, mut finished) = (HashSet::new(), 0);
    for target in Target::every_chip() {
        let mut snippets = Vec::new();
        for &Encoding {
            format,
            pattern,
            opcode: (high, low),
            ..
        } in encodings(target.chip)
        {
            let words = (0..2 << (high - low)).map(|opcode| pattern | opcode << low);
            for word in words {
                // All chips share a mnemonic's formula. A jump may land on the snippet's own start.
                let name = mnemonic(target.chip, word).filter(|name| !name.contains("pc_"));
                if !name.is_some_and(|name| seen.insert((name, format.heading()))) {
                    continue;
                }
                let fields = operand_fields(format).iter();
                snippets.extend(
                    fields.map(|[first, second]| format!(".long {}, {second}", word | first)),
                );
            }
        }
        finished += count_finished(target, &snippets);
    }
    assert!(finished > 1500, "only {finished} ran");
}
