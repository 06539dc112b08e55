//! ROCm's mathematical library must be as accurate on the emulator as OpenCL requires of it.

use crate::compile::{CDNA2, CDNA4, Program, RDNA, run_on_cpu, source};
use crate::values::operands;

/// In the order of `math.hip`, with the error allowed in units of the last place.
#[rustfmt::skip]
const OF_BOTH_TYPES: [(&str, u64); 15] = [
    ("sin", 4), ("cos", 4), ("tan", 5), ("asin", 4), ("exp", 3), ("log", 3), ("log1p", 2), ("cbrt", 2), ("tanh", 5),
    ("erf", 16), ("pow", 16), ("atan2", 6), ("hypot", 4), ("fmod", 0), ("divide", 0),
];
const OF_HALVES: [&str; 3] = ["sin_f16", "exp_f16", "log_f16"];
const ITEMS: usize = 20_000;

#[test]
fn library_and_division() {
    let input = operands(7, 3 * ITEMS);
    let expected = run_on_cpu(&source("math.hip"), &input);
    let wide = OF_BOTH_TYPES.iter().flat_map(|&(name, error)| {
        ["f32", "f64"].map(|of_type| (format!("{name}_{of_type}"), error))
    });
    let functions: Vec<_> = wide
        .chain(OF_HALVES.map(|name| (name.to_owned(), 2)))
        .collect();
    assert_eq!(expected.len(), functions.len() * ITEMS);
    let mut failures = Vec::new();
    for target in [CDNA2, CDNA4, RDNA] {
        let program = Program::compile(target, &source("math.hip"), &["-O2"]);
        let (from, to) = (
            program.gpu.buffer(&input),
            program.gpu.buffer(&vec![0; ITEMS]),
        );
        for ((name, error), expected) in functions.iter().zip(expected.chunks(ITEMS)) {
            program.gpu.launch(
                program.kernel(&format!("vector_{name}")),
                ITEMS as u32,
                128,
                &[from.address, to.address],
            );
            let actual = to.read();
            if let Some(at) = (0..ITEMS).find(|&at| !close(actual[at], expected[at], *error)) {
                let (operands, actual, expected) =
                    (&input[3 * at..][..2], actual[at], expected[at]);
                failures.push(format!(
                    "{target:?}: {name}{operands:x?} is {actual:#x}, not {expected:#x}"
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

fn close(actual: u64, expected: u64, error: u64) -> bool {
    // The library's own `log1p` rounds the least negative double to +0.
    let ordered = |bits: u64| {
        if bits >> 63 == 0 {
            bits as i64
        } else {
            i64::MIN - bits as i64
        }
    };
    if error == 0 {
        actual == expected
    } else {
        ordered(actual).abs_diff(ordered(expected)) <= error
    }
}
