//! Checks the decoder against LLVM's disassembler.
//!
//! `GPU_PGO_BLESS=1 cargo test -p gpu-pgo-isa --test opcodes` makes the tables in `../chips/opcodes/` again.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use gpu_pgo_isa::chips::{CHIPS, Chip};
use gpu_pgo_isa::inspect::{Format, classify, encodings};
use gpu_pgo_testkit::Toolchain;

/// Operand bits to try with each opcode, in the first and the second word. LLVM refuses an instruction
/// whose unused fields are not zero, or whose operands are of the wrong kind.
fn operand_patterns(format: Format) -> &'static [(u32, u32)] {
    match format {
        Format::Vop1 | Format::Vop2 | Format::Vopc => &[(0, 0), (0x100, 0)],
        Format::Vop3 => &[
            (0, 0),
            (0, 0x100),
            (0, 0x2_0100),
            (0, 0x402_0100),
            (0x7e, 0x2_0100),
        ],
        Format::Vop3p => &[
            (0, 0x402_0100),
            (0x4000, 0x1c02_0100),
            (0x4000, 0x1802_0100),
            (0x4000, 0x1800_0100),
        ],
        Format::Vopd => &[(0x200_0100, 0x301), (0x200_0100, 0x101)],
        Format::Smem => &[(0, 0), (0x2_0000, 0), (0, 0xf800_0000)],
        Format::Ds => &[(0, 0), (0x1_0000, 0), (0x2_0000, 0)],
        Format::Flat | Format::Global | Format::Scratch => {
            &[(0, 0), (0, 0x7c_0000), (0, 0x7f_0000), (0x4000, 0x7c_0000)]
        }
        Format::Mubuf => &[(0, 0), (0x4000, 0), (0x1_0000, 0)],
        Format::Mimg => &[(0x100, 0), (0xf00, 0), (0x104, 0), (0x300, 0), (0xf80, 0)],
        _ => &[(0, 0)],
    }
}

/// Each valid candidate's text and words.
fn disassemble(
    chip: &'static Chip,
    candidates: impl Iterator<Item = [u32; 3]>,
) -> Vec<(String, Vec<u32>)> {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("candidates");
    let line = |words: [u32; 3]| format!("{:?}\n", words.map(u32::to_le_bytes).as_flattened());
    fs::write(&input, candidates.map(line).collect::<String>()).unwrap();
    let output = Toolchain::llvm(23)
        .command("llvm-mc")
        .args([
            "--disassemble",
            "--show-encoding",
            "--triple=amdgcn-amd-amdhsa",
        ])
        .arg(format!("--mcpu={chip}"))
        .arg(input)
        .output()
        .unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let parse = |line: &str| {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes = bytes
            .trim_end_matches(']')
            .split(',')
            .map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok());
        let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
        Some((
            text.trim().to_owned(),
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect(),
        ))
    };
    listing.lines().filter_map(parse).collect()
}

fn every_instruction(chip: &'static Chip) -> Vec<(String, Vec<u32>)> {
    let candidates = encodings(chip).flat_map(|encoding| {
        let (high, low) = encoding.opcode;
        (0..2 << (high - low)).flat_map(move |opcode| {
            let word = encoding.pattern | opcode << low;
            operand_patterns(encoding.format)
                .iter()
                .map(move |&(first, second)| [word | first, second, 0])
        })
    });
    disassemble(chip, candidates)
}

fn table(chip: &'static Chip) -> String {
    let mut formats = BTreeMap::<String, BTreeMap<u32, String>>::new();
    for (text, words) in every_instruction(chip) {
        let Some((format, opcode)) = classify(chip, words[0]) else {
            continue;
        };
        let mnemonic = text
            .rsplit(":: ")
            .next()
            .unwrap()
            .split(' ')
            .next()
            .unwrap();
        let mnemonic = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64");
        formats
            .entry(format!("{format:?}"))
            .or_default()
            .insert(opcode, mnemonic.to_owned());
    }
    let mut table =
        "# Made by: GPU_PGO_BLESS=1 cargo test -p gpu-pgo-isa --test opcodes\n".to_owned();
    for (format, opcodes) in formats {
        writeln!(table, "{format}").unwrap();
        opcodes
            .iter()
            .for_each(|(opcode, mnemonic)| writeln!(table, "{opcode} {mnemonic}").unwrap());
    }
    table
}

#[test]
fn tables_are_llvms() {
    for chip in CHIPS {
        let path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../chips/opcodes/{chip}.txt"));
        let expected = table(chip);
        if std::env::var_os("GPU_PGO_BLESS").is_some() {
            fs::write(&path, &expected).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == expected,
            "{} differs from LLVM's opcodes",
            path.display()
        );
    }
}

#[test]
fn lengths_are_llvms() {
    for chip in CHIPS {
        for (text, words) in every_instruction(chip) {
            let padded = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
            match gpu_pgo_isa::inspect::length(chip, padded) {
                Ok(length) => assert_eq!(length, words.len(), "{text}"),
                Err(cause) => println!("{chip} {cause}: {text}"),
            }
        }
    }
}
