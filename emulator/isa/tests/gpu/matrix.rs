//! Matrix instructions must multiply matrices that are laid out as AMD documents.

use std::fmt::Write;

use gpu_pgo_isa::rig::{Gpu, words};

use crate::compile::{CDNA2, CDNA3, CDNA4, RDNA, RDNA_WAVE64, Target, assemble};

/// The block, the row of A or the column of B, C or D, and the third coordinate.
type Position = [usize; 3];
/// From a lane and an element's index in that lane.
type Layout = Box<dyn Fn(usize, usize) -> Position>;

const REGISTERS: usize = 52;
const SPACING: usize = 1024;

struct Operand {
    of_type: &'static str,
    per_lane: usize,
    layout: Layout,
}

fn operand(
    of_type: &'static str,
    per_lane: usize,
    layout: impl Fn(usize, usize) -> Position + 'static,
) -> Operand {
    Operand {
        of_type,
        per_lane,
        layout: Box::new(layout),
    }
}

impl Operand {
    fn bits(&self) -> usize {
        encode(self.of_type, 0).1
    }

    fn registers(&self, first: usize) -> String {
        format!(
            "v[{first}:{}]",
            first + self.per_lane * self.bits() / 32 - 1
        )
    }

    fn pack(&self, words: &mut [u64], lane: usize, value: impl Fn(Position) -> i32) {
        for index in 0..self.per_lane {
            let (code, width) = encode(self.of_type, value((self.layout)(lane, index)));
            for (bit, at) in (index * width..).take(width).enumerate() {
                words[at / 64] |= (code >> bit & 1) << (at % 64);
            }
        }
    }
}

/// The bits and the width of a small whole number.
fn encode(of_type: &str, value: i32) -> (u64, usize) {
    let (exponent_bits, fraction_bits, bias) = match of_type {
        "i8" => return (u64::from(value as u8), 8),
        "i32" => return (u64::from(value as u32), 32),
        "f16 in a word" => return (encode("f16", value).0, 32),
        "f64" => (11, 52, 1023),
        "f32" | "xf32" => (8, 23, 127),
        "f16" => (5, 10, 15),
        "bf16" => (8, 7, 127),
        "fp8" => (4, 3, 7),
        "bf8" => (5, 2, 15),
        "fp8 fnuz" => (4, 3, 8),
        "bf8 fnuz" => (5, 2, 16),
        "fp6" => (2, 3, 1),
        "bf6" => (3, 2, 3),
        "fp4" => (2, 1, 1),
        _ => panic!("no type {of_type}"),
    };
    let magnitude = u128::from(value.unsigned_abs());
    let code = magnitude.checked_ilog2().map_or(0, |exponent| {
        let fraction = (magnitude - (1 << exponent)) << fraction_bits >> exponent;
        u64::from(exponent + bias) << fraction_bits | fraction as u64
    });
    let sign_at = exponent_bits + fraction_bits;
    (u64::from(value < 0) << sign_at | code, sign_at + 1)
}

fn noise(seed: usize, [block, line, k]: Position) -> fastrand::Rng {
    fastrand::Rng::with_seed((seed << 24 | block << 16 | line << 8 | k) as u64)
}

// Even fp4 holds these exactly.
fn a(at: Position) -> i32 {
    noise(0, at).i32(-4..=4)
}

fn b(at: Position) -> i32 {
    noise(1, at).i32(-4..=4)
}

fn c(at: Position) -> i32 {
    noise(2, at).i32(-99..=99)
}

/// Of a block, a row, a column and a place along both.
type Term = Box<dyn Fn([usize; 4]) -> i32>;

struct Product {
    /// With A in `v[0:]`, B in `v[8:]`, and C and D in `v[16:]`.
    code: String,
    depth: usize,
    factors: [Operand; 2],
    sums: Operand,
    /// Each lane's `v[48:49]`.
    extra: Box<dyn Fn(usize) -> u64>,
    term: Term,
    addend: fn(Position) -> i32,
}

impl Product {
    fn new(code: String, depth: usize, factors: [Operand; 2], sums: Operand) -> Self {
        Self {
            code,
            depth,
            factors,
            sums,
            extra: Box::new(|_| 0),
            term: Box::new(|[block, i, j, k]| a([block, i, k]) * b([block, j, k])),
            addend: c,
        }
    }

    fn with(mut self, modifiers: &str, term: impl Fn([usize; 4]) -> i32 + 'static) -> Self {
        self.code += modifiers;
        self.term = Box::new(term);
        self
    }

    fn result(&self, at @ [block, j, i]: Position) -> i32 {
        let terms = (0..self.depth).map(|k| (self.term)([block, i, j, k]));
        terms.sum::<i32>() + (self.addend)(at)
    }

    fn registers(&self, lanes: usize, sum: impl Fn(Position) -> i32) -> Vec<u64> {
        let mut all = vec![0; 32 * lanes];
        for (lane, words) in all.chunks_mut(32).enumerate() {
            self.factors[0].pack(words, lane, a);
            self.factors[1].pack(&mut words[4..], lane, b);
            self.sums.pack(&mut words[8..], lane, &sum);
            words[24] = (self.extra)(lane);
        }
        all
    }
}

fn check(target: Target, products: impl IntoIterator<Item = Product>) {
    let products = Vec::from_iter(products);
    let (mut loads, mut stores) = (String::new(), String::new());
    for first in (0..REGISTERS).step_by(4) {
        let (four, offset) = (format!("v[{first}:{}]", first + 3), 4 * first);
        writeln!(
            loads,
            "global_load_dwordx4 {four}, v60, s[4:5] offset:{offset}"
        )
        .unwrap();
        writeln!(
            stores,
            "global_store_dwordx4 v60, {four}, s[4:5] offset:{offset}"
        )
        .unwrap();
    }
    let frame = |Product { code, .. }: &Product| {
        format!(
            ".balign {SPACING}\ns_load_dwordx2 s[4:5], s[0:1], 0\nv_lshlrev_b32 v60, 8, v0
             {loads}{code}\n{stores}s_endpgm\n"
        )
    };
    let gpu = Gpu::new(target.chip);
    let text: String = products.iter().map(frame).collect();
    let entries = (gpu.buffer(&words(&assemble(target, &text))).address..).step_by(SPACING);
    let mut wrong = Vec::new();
    for (product, entry) in products.iter().zip(entries) {
        let data = gpu.buffer(&product.registers(target.lanes, c));
        gpu.launch(
            gpu.descriptor(entry, target.lanes == 32),
            target.lanes as u32,
            target.lanes as u16,
            &[data.address],
        );
        if data.read() != product.registers(target.lanes, |at| product.result(at)) {
            wrong.push(&product.code);
        }
    }
    assert!(
        !products.is_empty() && wrong.is_empty(),
        "{target:?}: {wrong:#?}"
    );
}

/// The size, the depth and the number of blocks.
type Shape = [usize; 3];

fn mfma_factor(of_type: &'static str, [size, depth, blocks]: Shape) -> Operand {
    let per_lane = size * depth * blocks / 64;
    // Of eight registers, the last four go with the second half of the depth.
    let halves = if per_lane * encode(of_type, 0).1 == 256 {
        2
    } else {
        1
    };
    let run = per_lane / halves;
    operand(of_type, per_lane, move |lane, at| {
        let k = at / run * (depth / 2) + lane / size / blocks * run + at % run;
        [lane / size % blocks, lane % size, k]
    })
}

#[rustfmt::skip]
fn mfma_sums(of_type: &'static str, [size, _, blocks]: Shape) -> Operand {
    operand(of_type, size * size * blocks / 64, move |lane, at| match (of_type, size) {
        ("f64", 4) => [lane / 4 % 4, lane % 4, lane / 16],
        ("f64", _) => [0, lane % 16, lane / 16 + 4 * at],
        (_, 4) => [lane / 4, lane % 4, at],
        (_, 16) => [at / 4, lane % 16, lane / 16 * 4 + at % 4],
        _ => [at / 16, lane % 32, at % 16 / 4 * 8 + lane / 32 * 4 + at % 4],
    })
}

fn dense(mnemonic: &str, shape: Shape, [left, right, sum]: [&'static str; 3]) -> Product {
    let factors = [mfma_factor(left, shape), mfma_factor(right, shape)];
    let sums = mfma_sums(sum, shape);
    let [a, b, c] = [
        factors[0].registers(0),
        factors[1].registers(8),
        sums.registers(16),
    ];
    Product::new(
        format!("{mnemonic} {c}, {a}, {b}, {c}"),
        shape[1],
        factors,
        sums,
    )
}

/// The shape and the types in a name of gfx942 or gfx950, like `v_mfma_f32_4x4x4_16b_f16`.
fn parse(target: Target, mnemonic: &'static str) -> (Shape, [&'static str; 3]) {
    let parts: Vec<_> = mnemonic.split('_').collect();
    let numbers: Vec<usize> = parts[3].split('x').map(|n| n.parse().unwrap()).collect();
    let blocks = parts[4].strip_suffix('b').map(|n| n.parse().unwrap());
    let types = [
        parts[4 + usize::from(blocks.is_some())],
        parts[parts.len() - 1],
        parts[2],
    ];
    let of_chip = |name| match name {
        "fp8" if target == CDNA3 => "fp8 fnuz",
        "bf8" if target == CDNA3 => "bf8 fnuz",
        "f8f6f4" => "fp8",
        _ => name,
    };
    (
        [numbers[0], numbers[2], blocks.unwrap_or(1)],
        types.map(of_chip),
    )
}

fn named(target: Target, mnemonic: &'static str) -> Product {
    let (shape, types) = parse(target, mnemonic);
    dense(mnemonic, shape, types)
}

fn mnemonics(target: Target, start: &str) -> impl Iterator<Item = &'static str> {
    let words = target.chip.opcodes.split_whitespace();
    words.filter(move |word| word.starts_with(start) && *word != "v_mfma_ld_scale_b32")
}

#[test]
fn every_dense_product_of_gfx942_and_gfx950() {
    for target in [CDNA3, CDNA4] {
        check(
            target,
            mnemonics(target, "v_mfma_").map(|name| named(target, name)),
        );
    }
}

#[test]
#[rustfmt::skip]
fn gfx90a_names_leave_the_blocks_out() {
    let mut from_accumulators = dense("", [4, 4, 16], ["f16", "f16", "f32"]);
    from_accumulators.code = "v_accvgpr_write_b32 a2, v8\nv_accvgpr_write_b32 a3, v9
        v_mfma_f32_4x4x4f16 v[16:19], v[0:1], a[2:3], v[16:19]".into();
    check(CDNA2, [
        from_accumulators,
        dense("v_mfma_f32_16x16x4f32", [16, 4, 1], ["f32"; 3]),
        dense("v_mfma_f32_32x32x1f32", [32, 1, 2], ["f32"; 3]),
        dense("v_mfma_f32_16x16x16f16", [16, 16, 1], ["f16", "f16", "f32"]),
        dense("v_mfma_f32_16x16x2bf16", [16, 2, 4], ["bf16", "bf16", "f32"]),
        dense("v_mfma_f32_16x16x16bf16_1k", [16, 16, 1], ["bf16", "bf16", "f32"]),
        dense("v_mfma_f64_16x16x4f64", [16, 4, 1], ["f64"; 3]),
        dense("v_mfma_f64_4x4x4f64", [4, 4, 4], ["f64"; 3]),
        dense("v_mfma_i32_32x32x8i8", [32, 8, 1], ["i8", "i8", "i32"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn broadcasts_negation_and_constants() {
    let four_blocks = || named(CDNA3, "v_mfma_f32_16x16x1_4b_f32");
    let b_from = |modifier, source: [usize; 4]| {
        four_blocks().with(modifier, move |[block, i, j, k]| a([block, i, k]) * b([source[block], j, k]))
    };
    let doubles = || named(CDNA3, "v_mfma_f64_16x16x4_f64");
    check(CDNA3, [
        four_blocks().with(" cbsz:1 abid:1", |[block, i, j, k]| a([block | 1, i, k]) * b([block, j, k])),
        four_blocks().with(" cbsz:2 abid:2", |[block, i, j, k]| a([2, i, k]) * b([block, j, k])),
        b_from(" blgp:1", [0, 1, 0, 1]),
        b_from(" blgp:2", [2, 3, 2, 3]),
        b_from(" blgp:3", [1, 2, 3, 0]),
        b_from(" blgp:6", [2; 4]),
        doubles().with(" neg:[0,1,0]", |[_, i, j, k]| -a([0, i, k]) * b([0, j, k])),
        Product { code: doubles().code + " neg:[1,1,1]", addend: |at| -c(at), ..doubles() },
        Product { code: "v_mfma_f32_16x16x1_4b_f32 v[16:31], v0, v8, 2.0".into(), addend: |_| 2, ..four_blocks() },
    ]);
}

/// The two places that a row of a sparse A fills, of the four from `4 * group` on.
fn filled(row: usize, group: usize) -> [usize; 2] {
    [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]][noise(3, [0, row, group]).usize(..6)]
}

fn sparse(target: Target, mnemonic: &'static str) -> Product {
    let (shape @ [size, depth, _], [left, right, sum]) = parse(target, mnemonic);
    let per_lane = size * depth / 128;
    let place = move |lane: usize, at: usize| {
        let (row, group) = (lane % size, (lane / size * per_lane + at) / 2);
        [0, row, 4 * group + filled(row, group)[at % 2]]
    };
    let factors = [operand(left, per_lane, place), mfma_factor(right, shape)];
    let sums = mfma_sums(sum, shape);
    let [a_in, b_in, c_in] = [
        factors[0].registers(0),
        factors[1].registers(8),
        sums.registers(16),
    ];
    let last_set = 16 / per_lane - 1;
    let code = format!("{mnemonic} {c_in}, {a_in}, {b_in}, v48 abid:{last_set}");
    let indices = move |lane| {
        let index = |at| (place(lane, at)[2] as u64 % 4) << (2 * (last_set * per_lane + at));
        (0..per_lane).map(index).sum()
    };
    Product {
        extra: Box::new(indices),
        term: Box::new(|[_, i, j, k]| {
            i32::from(filled(i, k / 4).contains(&(k % 4))) * a([0, i, k]) * b([0, j, k])
        }),
        ..Product::new(code, depth, factors, sums)
    }
}

#[test]
fn every_sparse_product() {
    for target in [CDNA3, CDNA4] {
        check(
            target,
            mnemonics(target, "v_smfmac_").map(|name| sparse(target, name)),
        );
    }
}

#[test]
fn mixed_formats_with_and_without_scales() {
    const FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
    let doublings = |factor, line, run| noise(4, [factor, line, run]).u32(..4);
    let mut products = Vec::new();
    for shape @ [size, depth, _] in [[16, 128, 1], [32, 64, 1]] {
        for (left, right) in (0..25).map(|pair| (pair / 5, pair % 5)) {
            let product = |verb| {
                let mnemonic = format!("v_{verb}_f32_{size}x{size}x{depth}_f8f6f4");
                dense(&mnemonic, shape, [FORMATS[left], FORMATS[right], "f32"])
            };
            let formats = format!(" cbsz:{left} blgp:{right}");
            let mut plain = product("mfma");
            plain.code += &formats;
            // A's scales are in byte 1 of their register, and B's in byte 2.
            let scales = format!(", v48, v49 op_sel:[1,0,0] op_sel_hi:[0,1,0]{formats}");
            let mut scaled = product("mfma_scale").with(&scales, move |[_, i, j, k]| {
                (a([0, i, k]) * b([0, j, k])) << (doublings(0, i, k / 32) + doublings(1, j, k / 32))
            });
            scaled.extra = Box::new(move |lane| {
                let scale = |factor| u64::from(127 + doublings(factor, lane % size, lane / size));
                scale(0) << 8 | scale(1) << 48
            });
            products.extend([plain, scaled]);
        }
    }
    check(CDNA4, products);
}

#[test]
#[rustfmt::skip]
fn wmma() {
    for (target, code, factor, sum) in [
        (RDNA, "v_wmma_f32_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", "f16", "f32"),
        (RDNA, "v_wmma_f16_16x16x16_f16 v[16:23], v[0:7], v[8:15], v[16:23]", "f16", "f16 in a word"),
        (RDNA, "v_wmma_i32_16x16x16_iu8 v[16:23], v[0:3], v[8:11], v[16:23] neg_lo:[1,1,0]", "i8", "i32"),
        (RDNA_WAVE64, "v_wmma_f32_16x16x16_bf16 v[16:19], v[0:7], v[8:15], v[16:19]", "bf16", "f32"),
    ] {
        let factors = [factor; 2].map(|of_type| operand(of_type, 16, |lane, at| [0, lane % 16, at]));
        let rows = target.lanes / 16;
        let sums = operand(sum, 16 / rows, move |lane, at| [0, lane % 16, rows * at + lane / 16]);
        check(target, [Product::new(code.into(), 16, factors, sums)]);
    }
}
