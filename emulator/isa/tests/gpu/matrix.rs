//! Matrix instructions must multiply matrices that are laid out as AMD documents.

use std::fmt::Write;

use crate::compile::{CDNA2, RDNA, RDNA_WAVE64, Target, assemble};
use crate::rig::{Gpu, words};

/// From a lane and an element's index in that lane: the block, the row or column, and the third coordinate.
type Layout = fn(usize, usize) -> [usize; 3];

struct Product {
    target: Target,
    /// With A in `v[0:]`, B in `v[8:]`, and C and D in `v[16:]`.
    code: &'static str,
    depth: usize,
    /// The type, the elements in each lane and their layout, for A and B and then for C and D.
    factors: (&'static str, usize, Layout),
    sums: (&'static str, usize, Layout),
}

/// The bits and the width of a small whole number.
fn encode(of_type: &str, value: i32) -> (u64, usize) {
    let single = u64::from((value as f32).to_bits());
    match of_type {
        "i8" => (u64::from(value as u8), 8),
        "i32" => (u64::from(value as u32), 32),
        "f16" if value == 0 => (0, 16),
        "f16" => (
            single >> 31 << 15 | ((single & 0x7fff_ffff) - (112 << 23)) >> 13,
            16,
        ),
        "f16 in a word" => (encode("f16", value).0, 32),
        "bf16" => (single >> 16, 16),
        "f32" => (single, 32),
        _ => (f64::from(value).to_bits(), 64),
    }
}

fn pack(
    words: &mut [u64],
    (of_type, count, layout): (&str, usize, Layout),
    lane: usize,
    value: impl Fn([usize; 3]) -> i32,
) {
    for index in 0..count {
        let (bits, width) = encode(of_type, value(layout(lane, index)));
        words[index * width / 64] |= bits << (index * width % 64);
    }
}

fn check(
    Product {
        target,
        code,
        depth,
        factors,
        sums,
    }: Product,
) {
    let a = |[block, i, k]: [usize; 3]| ((block + 3 * i + i * k + 5 * k) % 7) as i32 - 3;
    let b = |[block, j, k]: [usize; 3]| ((2 * block + j * j + 3 * k) % 11) as i32 - 5;
    let c = |[block, j, i]: [usize; 3]| (block + i + 2 * j) as i32;
    let d = |at @ [block, j, i]: [usize; 3]| {
        (0..depth)
            .map(|k| a([block, i, k]) * b([block, j, k]))
            .sum::<i32>()
            + c(at)
    };
    let registers = |sum: &dyn Fn([usize; 3]) -> i32| {
        let mut all = vec![0; 32 * target.lanes];
        for (lane, words) in all.chunks_mut(32).enumerate() {
            pack(words, factors, lane, a);
            pack(&mut words[4..], factors, lane, b);
            pack(&mut words[8..], sums, lane, sum);
        }
        all
    };
    let (mut loads, mut stores) = (String::new(), String::new());
    for first in 0..48 {
        writeln!(
            loads,
            "global_load_dword v{first}, v60, s[4:5] offset:{}",
            4 * first
        )
        .unwrap();
        writeln!(
            stores,
            "global_store_dword v60, v{first}, s[4:5] offset:{}",
            4 * first
        )
        .unwrap();
    }
    let text = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 v60, 8, v0\n{loads}{code}\n{stores}s_endpgm"
    );
    let gpu = Gpu::new(target.chip);
    let (entry, data) = (
        gpu.buffer(&words(&assemble(target, &text))).address,
        gpu.buffer(&registers(&c)),
    );
    gpu.launch(
        gpu.descriptor(entry, target.lanes == 32),
        target.lanes as u32,
        target.lanes as u16,
        &[data.address],
    );
    assert!(data.read() == registers(&d), "{code}");
}

#[test]
#[rustfmt::skip]
fn mfma() {
    let sixteen: Layout = |lane, at| [0, lane % 16, lane / 16 * 4 + at];
    let thirty_two: Layout = |lane, at| [at / 16, lane % 32, at % 16 / 4 * 8 + lane / 32 * 4 + at % 4];
    let by_row: Layout = |lane, at| [0, lane % 16, lane / 16 + 4 * at];
    let fours: Layout = |lane, at| [lane / 4, lane % 4, at];
    for (code, depth, factors, sums) in [
        ("v_mfma_f32_16x16x4f32 v[16:19], v0, v8, v[16:19]", 4, ("f32", 1, by_row), ("f32", 4, sixteen)),
        ("v_mfma_f32_16x16x16f16 v[16:19], v[0:1], v[8:9], v[16:19]", 16, ("f16", 4, sixteen), ("f32", 4, sixteen)),
        ("v_mfma_f32_16x16x16bf16_1k v[16:19], v[0:1], v[8:9], v[16:19]", 16, ("bf16", 4, sixteen), ("f32", 4, sixteen)),
        ("v_mfma_f64_16x16x4f64 v[16:23], v[0:1], v[8:9], v[16:23]", 4, ("f64", 1, by_row), ("f64", 4, by_row)),
        ("v_mfma_i32_32x32x8i8 v[16:31], v0, v8, v[16:31]", 8, ("i8", 4, |lane, at| [0, lane % 32, lane / 32 * 4 + at]), ("i32", 16, thirty_two)),
        ("v_mfma_f32_32x32x1f32 v[16:47], v0, v8, v[16:47]", 1, ("f32", 1, |lane, _| [lane / 32, lane % 32, 0]), ("f32", 32, thirty_two)),
        ("v_accvgpr_write_b32 a2, v8\nv_accvgpr_write_b32 a3, v9\nv_mfma_f32_4x4x4f16 v[16:19], v[0:1], a[2:3], v[16:19]", 4, ("f16", 4, fours), ("f32", 4, fours)),
    ] {
        check(Product { target: CDNA2, code, depth, factors, sums });
    }
}

#[test]
#[rustfmt::skip]
fn wmma() {
    let line: Layout = |lane, at| [0, lane % 16, at];
    let of_32: Layout = |lane, at| [0, lane % 16, 2 * at + lane / 16];
    let of_64: Layout = |lane, at| [0, lane % 16, 4 * at + lane / 16];
    for (target, code, factors, sums) in [
        (RDNA, "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", "f16", ("f32", 8, of_32)),
        (RDNA, "v_wmma_f16_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", "f16", ("f16 in a word", 8, of_32)),
        (RDNA, "v_wmma_i32_16x16x16_iu8 v[16:23], v[0:3], v[8:11], v[16:23] neg_lo:[1,1,0]", "i8", ("i32", 8, of_32)),
        (RDNA_WAVE64, "v_wmma_f32_16x16x16_bf16 v[16:19], v[0:7], v[8:15], v[16:19]", "bf16", ("f32", 4, of_64)),
    ] {
        check(Product { target, code, depth: 16, factors: (factors, 16, line), sums });
    }
}
