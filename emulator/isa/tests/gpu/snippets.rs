//! Runs short pieces of assembly over seeded operands, and compares each lane with a formula.

use std::fmt::Write;

use gpu_pgo_isa::Fault;
use gpu_pgo_isa::rig::{Gpu, bytes, words};

use crate::compile::{CDNA3, CDNA4, Target, assemble};
use crate::values::operands;

const WAVES: usize = 48;
const SPACING: usize = 1024;

/// A lane's registers before the snippet: `a` is `v[2:3]`, `b` is `v[4:5]`, `c` is `v[6:7]` and `d` is `v[8:9]`.
///
/// `v0` is the lane's index and `v1` that times 32. The first lane's operands are also in `s[12:19]`,
/// and `s[4:5]` points to the wave's operands in memory, 32 bytes for each lane.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub index: usize,
    pub a: u32,
    pub b: u32,
    pub c: u32,
    pub d: u32,
    pub wave: &'a [[u64; 4]],
}

impl<'a> Lane<'a> {
    fn new(wave: &'a [[u64; 4]], index: usize) -> Self {
        let [a, b, c, d] = wave[index].map(|operand| operand as u32);
        Self {
            index,
            a,
            b,
            c,
            d,
            wave,
        }
    }

    pub fn other(self, index: usize) -> Self {
        Self::new(self.wave, index)
    }

    pub fn wide(self) -> [u64; 4] {
        self.wave[self.index]
    }

    pub fn bytes(self) -> Vec<u8> {
        bytes(&self.wide())
    }
}

/// Instructions separated by `;`, and what they leave in `v8`, or in `v[8:9]`.
pub type Snippet<T = u32> = (&'static str, fn(Lane) -> T);

pub fn check<T: Into<u64>>(targets: &[Target], snippets: &[Snippet<T>]) {
    check_framed(targets, snippets, "", "");
}

/// The result is in `s[20:21]` instead, and comes from the first lane's operands.
pub fn check_scalar<T: Into<u64>>(targets: &[Target], snippets: &[Snippet<T>]) {
    check_framed(
        targets,
        snippets,
        "s_mov_b64 s[20:21], s[18:19]",
        "v_mov_b32 v8, s20; v_mov_b32 v9, s21",
    );
}

/// Runs snippets whose results do not matter, and counts those that do not fault.
pub fn count_finished(target: Target, snippets: &[String]) -> usize {
    let text: String = snippets.iter().map(|code| frame(target, code)).collect();
    let gpu = Gpu::new(target.chip);
    let code = gpu.buffer(&words(&assemble(target, &text)));
    let input = operands(1, 4 * target.lanes * WAVES);
    let entries = (code.address..).step_by(SPACING).take(snippets.len());
    entries
        .filter(|&entry| run(&gpu, target, entry, &input).is_ok())
        .count()
}

/// Gives each lane four words of `input`, and returns four words for each, of which the first is its result.
fn run(gpu: &Gpu, target: Target, entry: u64, input: &[u64]) -> Result<Vec<u64>, Box<Fault>> {
    let (from, to) = (gpu.buffer(input), gpu.buffer(&vec![0; input.len()]));
    let outcome = gpu.run(&gpu.prepare(
        gpu.descriptor(entry, target.lanes == 32),
        [(target.lanes * WAVES) as u32, 1, 1],
        [target.lanes as u16, 1, 1],
        &[from.address, to.address],
    ));
    gpu.free(&from);
    gpu.free(&to);
    outcome.map(|_| to.read())
}

fn check_framed<T: Into<u64>>(
    targets: &[Target],
    snippets: &[Snippet<T>],
    before: &str,
    after: &str,
) {
    let kept = u64::MAX >> (64 - 8 * size_of::<T>());
    let mut failures = String::new();
    for &target in targets {
        let text: String = snippets
            .iter()
            .map(|(code, _)| frame(target, &[before, code, after].join(";")))
            .collect();
        let gpu = Gpu::new(target.chip);
        let code = gpu.buffer(&words(&assemble(target, &text)));
        let input = operands(1, 4 * target.lanes * WAVES);
        for (position, (snippet, formula)) in snippets.iter().enumerate() {
            let output = run(
                &gpu,
                target,
                code.address + (position * SPACING) as u64,
                &input,
            )
            .unwrap_or_else(|fault| panic!("{fault}"));
            let lanes = input
                .as_chunks()
                .0
                .chunks(target.lanes)
                .flat_map(|wave| (0..wave.len()).map(|at| Lane::new(wave, at)));
            for (lane, actual) in lanes.zip(output.into_iter().step_by(4)) {
                let lane = if after.is_empty() {
                    lane
                } else {
                    lane.other(0)
                };
                let (actual, expected) = (actual & kept, formula(lane).into());
                if actual != expected {
                    let (index, operands) = (lane.index, lane.wide());
                    writeln!(failures, "{target:?}: {snippet}: lane {index} with {operands:x?} has {actual:#x}, not {expected:#x}").unwrap();
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// In a snippet, `MASK` stands for the width of a lane mask, `EXEC` and `VCC` for those registers at that width,
/// and `RETURN` for the flag that makes an atomic return the old value.
fn frame(target: Target, code: &str) -> String {
    let text = format!(
        ".balign {SPACING}; s_load_dwordx4 s[4:7], s[0:1], 0; s_mul_i32 s2, s2, {}; s_waitcnt lgkmcnt(0)
        s_add_u32 s4, s4, s2; s_add_u32 s6, s6, s2; s_load_dwordx8 s[12:19], s[4:5], 0; v_lshlrev_b32 v1, 5, v0
        global_load_dwordx4 v[2:5], v1, s[4:5]; global_load_dwordx4 v[6:9], v1, s[4:5] offset:16; s_waitcnt 0
        {code}
        s_mov_MASK EXEC, -1; global_store_dwordx2 v1, v[8:9], s[6:7]; s_endpgm\n",
        32 * target.lanes
    );
    let (mask, suffix) = if target.lanes == 32 {
        ("b32", "_lo")
    } else {
        ("b64", "")
    };
    let returns = if [CDNA3, CDNA4].contains(&target) {
        "sc0"
    } else {
        "glc"
    };
    text.replace(';', "\n")
        .replace("RETURN", returns)
        .replace("MASK", mask)
        .replace("EXEC", &format!("exec{suffix}"))
        .replace("VCC", &format!("vcc{suffix}"))
}
