//! Checks the decoder against LLVM's disassembler.
//!
//! `GPU_PGO_BLESS=1 cargo test -p gpu-pgo-isa --test opcodes` makes the tables in `../chips/opcodes/` again.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use gpu_pgo_isa::Cause;
use gpu_pgo_isa::chips::{CHIPS, Chip, Family};
use gpu_pgo_isa::inspect::{Format, classify, encodings};
use gpu_pgo_tests_host::{Sandbox, Toolchain};

/// Operand bits to try with each opcode, in the first and the second word. LLVM refuses an instruction
/// whose unused fields are not zero, or whose operands are of the wrong kind.
/// Some ask for a literal (0xff), SDWA (0xf9) or DPP (0xfa, 0xe9), which make an instruction longer.
fn operand_patterns(format: Format) -> &'static [(u32, u32)] {
    match format {
        Format::Sopp => &[(0, 0), (1, 0)],
        Format::Sop1 => &[(0, 0), (0x83, 0), (0xff, 0x1234)],
        Format::Sop2 | Format::Sopc => &[(0, 0), (0xff, 0x1234), (0xff00, 0x1234)],
        Format::Vop1 | Format::Vop2 | Format::Vopc => &[
            (0, 0),
            (0x100, 0),
            (0xff, 0x1234),
            (0xf9, 0x6_0600),
            (0xfa, 0xff00_0000),
            (0xe9, 0),
        ],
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
        Format::Vopd => &[
            (0x200_0100, 0x301),
            (0x200_0100, 0x101),
            (0x200_00ff, 0x301),
        ],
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

/// A literal or DPP beside a format of two words. gfx9 has neither, and LLVM 23 crashes on them there.
fn extended_patterns(chip: &Chip, format: Format) -> &'static [(u32, u32)] {
    match (chip.family, format) {
        (Family::Gfx11, Format::Vop3) => &[(0, 0x2_00ff), (0, 0x402_00fa)],
        (Family::Gfx11, Format::Vop3p) => &[(0x4000, 0x1c02_00ff)],
        _ => &[],
    }
}

/// Mnemonics that contain one of these are not executed, and stop a program by name.
const LEFT_OUT: &str = "ds_add_gs_reg ds_append ds_bvh ds_condxchg ds_consume ds_gws_sema ds_load_addtid \
    ds_ordered ds_read_addtid ds_read_b96_tr_b6 ds_store_addtid ds_sub_gs_reg ds_write_addtid buffer_store_lds \
    global_load_addtid global_store_addtid s_atomic s_buffer_atomic s_cbranch_g_fork s_cbranch_i_fork \
    s_cbranch_join s_code_end s_endpgm_ordered s_movrelsd_2 s_rfe s_scratch s_sendmsghalt s_sethalt s_setkill \
    s_setvskip s_subvector s_wait_event v_cube v_cvt_pkaccum v_dot2_bf16_bf16 v_illegal v_movrelsd_2 v_mqsad \
    v_mullit v_qsad v_screen_partition v_swaprel _format_ image_";

/// Each valid candidate's text and words.
type Listing = Vec<(String, Vec<u32>)>;

fn disassemble(chip: &'static Chip, candidates: impl Iterator<Item = [u32; 2]>) -> Listing {
    // After an invalid candidate, the disassembler finds its feet again among the `s_nop`s.
    // `grep` keeps the addresses that are multiples of 32.
    let line = |[first, second]: [u32; 2]| {
        format!(".long {first}, {second}, 0\n.balignl 32, 0xbf800000\n")
    };
    let sandbox = Sandbox::new(Toolchain::without_commands("--llvm 23"));
    sandbox.write("candidates.s", candidates.map(line).collect::<String>());
    let listing = sandbox.run(&format!(
        "llvm-mc --triple=amdgcn-amd-amdhsa --mcpu={chip} --filetype=obj candidates.s -o candidates.o
         llvm-objdump --disassemble --disassemble-zeroes candidates.o | grep '[02468ACE]0: '"
    ));
    let parse = |line: &str| {
        let (text, rest) = line.split_once("// ")?;
        let (_, words) = rest.split_once(": ")?;
        let words: Vec<_> = words
            .split(' ')
            .map_while(|word| u32::from_str_radix(word, 16).ok())
            .collect();
        // LLVM passes over a source field of `v_nop` and its like that it cannot make sense of.
        let bare = text
            .trim()
            .strip_prefix("v_")
            .is_some_and(|rest| !rest.contains(' '));
        let passed_over = bare && words.last()? & 0xff != 0;
        let valid = !(passed_over || text.contains(".long") || text.contains("Invalid immediate"));
        valid.then(|| (text.trim().to_owned(), words))
    };
    listing.stdout.lines().filter_map(parse).collect()
}

fn every_instruction(chip: &'static Chip) -> Listing {
    let candidates = encodings(chip).flat_map(|encoding| {
        let (high, low) = encoding.opcode;
        (0..2 << (high - low)).flat_map(move |opcode| {
            let word = encoding.pattern | opcode << low;
            operand_patterns(encoding.format)
                .iter()
                .chain(extended_patterns(chip, encoding.format))
                .map(move |&(first, second)| [word | first, second])
        })
    });
    disassemble(chip, candidates)
}

static INSTRUCTIONS: LazyLock<[(&Chip, Listing); CHIPS.len()]> =
    LazyLock::new(|| CHIPS.map(|chip| (chip, every_instruction(chip))));

/// Without what only names the encoding. Of a dual instruction, the second half's.
fn mnemonic(text: &str) -> &str {
    let last = text.rsplit(":: ").next().unwrap();
    let word = last.split(' ').next().unwrap();
    ["_dpp", "_sdwa", "_e32", "_e64"]
        .into_iter()
        .fold(word, str::trim_end_matches)
}

fn table(chip: &'static Chip, instructions: &Listing) -> String {
    let mut formats = BTreeMap::<&str, BTreeMap<u32, String>>::new();
    for (text, words) in instructions {
        let Some((format, opcode)) = classify(chip, words[0]) else {
            continue;
        };
        formats
            .entry(format.heading())
            .or_default()
            .insert(opcode, mnemonic(text).to_owned());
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
    for (chip, instructions) in &*INSTRUCTIONS {
        let expected = table(chip, instructions);
        if std::env::var_os("GPU_PGO_BLESS").is_some() {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../chips/opcodes");
            fs::write(folder.join(format!("{chip}.txt")), expected).unwrap();
            continue;
        }
        assert!(
            chip.opcodes == expected,
            "the opcodes of {chip} differ from LLVM's"
        );
    }
}

/// The length that the decoder finds, or why it would not execute the instruction.
fn length(chip: &'static Chip, words: &[u32]) -> Result<usize, Cause> {
    let padded = std::array::from_fn(|index| words.get(index).copied().unwrap_or(0));
    gpu_pgo_isa::inspect::length(chip, padded)
}

fn is_left_out(text: &str) -> bool {
    LEFT_OUT.split(' ').any(|part| text.contains(part))
}

/// Whether a candidate has an operand or a modifier that is not emulated, though LLVM disassembles it.
fn has_odd_operands(chip: &'static Chip, text: &str, words: &[u32]) -> bool {
    const IN_THE_TEXT: [&str; 7] = [
        "Invalid register",
        "sendmsg(0,",
        "sendmsg(255,",
        " abid:8",
        " gds",
        "v_pk_fmac_f16_dpp",
        "v_pk_fmac_f16_sdwa",
    ];
    let is = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let bit = |index: usize| {
        words
            .get(index / 32)
            .is_some_and(|word| word >> (index % 32) & 1 == 1)
    };
    // LLVM 23 does not always show these three.
    let global_data_share = is(&["ds_"]) && chip.family == Family::Gfx9 && bit(16);
    let no_high_halves = is(&["v_dot"])
        && classify(chip, words[0]).is_some_and(|(format, _)| format == Format::Vop3p)
        && !bit(59);
    let vector_as_mask =
        (is(&["v_cndmask", "v_addc", "v_subb"]) || text.contains("_co_ci_")) && bit(58);
    IN_THE_TEXT.iter().any(|part| text.contains(part))
        || global_data_share
        || no_high_halves
        || vector_as_mask
}

#[test]
fn lengths_are_llvms() {
    for (chip, instructions) in &*INSTRUCTIONS {
        let is_wrong = |(text, words): &&(String, Vec<u32>)| match length(chip, words) {
            Ok(length) => length != words.len(),
            Err(_) => !is_left_out(text) && !has_odd_operands(chip, text, words),
        };
        let wrong: Vec<_> = instructions
            .iter()
            .filter(is_wrong)
            .map(|(text, words)| (text, length(chip, words)))
            .collect();
        assert!(wrong.is_empty(), "{chip}: {wrong:#?}");
    }
}

#[test]
fn only_what_is_listed_is_left_out() {
    for (chip, instructions) in &*INSTRUCTIONS {
        // Many candidates have operands that no compiler would use, so one that decodes is enough.
        let mut executed = BTreeMap::<&str, bool>::new();
        for (text, words) in instructions {
            *executed.entry(mnemonic(text)).or_default() |= length(chip, words).is_ok();
        }
        executed.retain(|name, executed| *executed == is_left_out(name));
        assert!(executed.is_empty(), "{chip}: {executed:?}");
    }
}
