//! Seeded random programs must give the same bits on the emulator as on the CPU.
//!
//! `GPU_PGO_SEED=N` tries other programs.

use std::fmt::Write;

use fastrand::Rng;

use crate::compile::{CDNA2, CDNA3, CDNA4, Program, RDNA, RDNA_WAVE64, Target, run_on_cpu};
use crate::values::operands;

const INTEGERS: &[&str] = &[
    "u8", "i8", "u16", "i16", "u32", "i32", "u32", "i32", "u64", "i64",
];
const FLOATS: &[&str] = &["f16", "f32", "f64"];
const WIDE_FLOATS: &[&str] = &["f32", "f64"];
const PACKED: &[&str] = &["u8x4", "u16x2", "i16x2"];
const PACKED_FLOATS: &[&str] = &["f16x2", "f32x2"];
const SCALARS: &[&str] = &[
    "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32", "f64",
];

/// Expressions by the types that they can have. `@` is that type, `$` a value of it, `#` a `u32`,
/// `?c` a condition, `?i` any integer, `?f` any float, `?k` a constant and `?b` the bits of anything.
#[rustfmt::skip]
const EXPRESSIONS: &[(&[&str], &[&str])] = &[
    (INTEGERS, &[
        "$ + $", "$ - $", "$ * $", "$ * $ + $", "$ + $ + $", "$ / divisor<@>($)", "$ % divisor<@>($)", "$ / @(7)",
        "$ & $", "$ | $", "$ ^ $", "~$", "$ & ~$", "$ | ~$", "~($ ^ $)", "($ & $) | $", "$ | $ | $", "$ ^ $ ^ $",
        "($ ^ $) + $", "$ << shift<@>(#)", "$ >> shift<@>(#)", "($ << shift<@>(?k)) + $", "($ << shift<@>(?k)) | $",
        "($ + $) << shift<@>(?k)", "($ >> shift<@>(?k)) & 63", "($ >> 8 & 255) + $", "($ & 0xffffff) * ($ & 0xffffff) + $",
        "$ + @(?k)", "$ & @(?k)", "@(?k) - $", "least<@>($, $)", "most<@>($, $)", "least<@>(least<@>($, $), $)",
        "most<@>(most<@>($, $), $)", "least<@>(most<@>($, 3), 100)", "most<@>(least<@>($, $), $)", "?i", "?b",
        "?i * i64(?i) + $", "$ + (?c)", "$ - (?c)", "truncate<@>(?f)",
        "__builtin_popcountg(Bits<@>($)) + $", "__builtin_clzg(Bits<@>($), 70)", "__builtin_ctzg(Bits<@>($), -1)",
        "__builtin_elementwise_bitreverse(@($))",
    ]),
    // clang 23 miscompiles `overflows` and this `clzg` for narrower types, and `bswap64` at -O0.
    (&["u32", "i32", "u64", "i64"], &[
        "__builtin_elementwise_add_sat($, $)", "__builtin_elementwise_sub_sat($, $)", "u64(#) * # >> 32",
        "i64(i32(#)) * i32(#) >> 32", "__int128($) * $ >> 64", "__builtin_rotateleft32(#, #)", "__builtin_bswap32(#)",
        "(u64(#) << 32 | #) >> (# & 31)", "(i32(#) << 8 >> 8) * (i32(#) << 8 >> 8) + $",
        "i32(#) << 5 >> 20", "in_registers(#, #, #, #)", "exponent(f32(?f))", "exponent(f64(?f))",
        "__builtin_elementwise_abs(i32(#))", "overflows<@>($, $)", "__builtin_clzg(Bits<@>($), -1)", "__builtin_fpclassify(1, 2, 3, 4, 5, ?f)", "(1u << (# & 31)) - 1 & #",
    ]),
    (FLOATS, &[
        "$ + $", "$ - $", "$ * $", "$ / $", "-$ * $", "$ * @(0.5) + @(3.25)", "__builtin_elementwise_abs($) - $", "?f",
        "i32(?i)", "#", "u8(?i)", "i16(?i)", "u16(?i)", "from<@>(?b)", "__builtin_elementwise_floor($)",
        "__builtin_elementwise_ceil($)", "__builtin_elementwise_trunc($)", "__builtin_elementwise_rint($)",
        "__builtin_elementwise_round($)", "__builtin_elementwise_sqrt($)", "__builtin_elementwise_copysign($, tidy($))",
        "__builtin_elementwise_minnum($, $) + @(0)", "__builtin_elementwise_maxnum($, $) + @(0)",
        "__builtin_elementwise_minnum(__builtin_elementwise_minnum($, $), $) + @(0)",
        "__builtin_elementwise_minnum(__builtin_elementwise_maxnum($ * $, @(0)), @(1)) + @(0)",
        "__builtin_elementwise_minnum(__builtin_elementwise_maxnum($ + $, @(-2)), @(4)) + @(0)",
    ]),
    (WIDE_FLOATS, &[
        "__builtin_elementwise_fma($, $, $)", "__builtin_elementwise_fma($, @(1.75), -$)", "?i", "mantissa($)",
        "__builtin_elementwise_fma(@(f16(?f)), @(f16(?f)), $)", "__builtin_ldexp(f64($), i8(#))",
        "__builtin_ldexpf(f32($), i8(#))", "@(1) / $",
    ]),
    (PACKED, &[
        "$ + $", "$ - $", "$ * $", "$ * $ + $", "$ << ($ & 7)", "$ >> ($ & 7)", "least<@>($, $)", "most<@>($, $)",
        "$ + 3", "__builtin_elementwise_add_sat($, $)", "__builtin_elementwise_sub_sat($, $)", "from<@>(?b)",
    ]),
    (&["u8x4"], &["$.wzxx", "__builtin_shufflevector($, $, 1, 4, 7, 2)"]),
    (&["u16x2", "i16x2", "f16x2", "f32x2"], &["$.yx + $", "$ * $.xx", "__builtin_shufflevector($, $, 1, 2)"]),
    (PACKED_FLOATS, &["$ + $", "$ - $", "$ * $", "-$ * $ + $", "$ * 2", "$ + 7", "from<@>(?b)"]),
    (&["f16x2"], &["f16x2{f16(?f), f16(?f)}"]),
    (&["f32x2"], &["f32x2{f32(?f), f32(?f)}", "__builtin_elementwise_fma($, $, -$)"]),
    (SCALARS, &["?c ? $ : $", "?c ? $ : $", "in_memory<@>($, $, #, #)", "called<@>($, $, ?c)"]),
];

const CONDITIONS: &[&str] = &[
    "$ < $",
    "$ <= $",
    "$ == $",
    "$ != $",
    "!($ >= $)",
    "$ > @(3)",
    "$ < $ || ?c",
];

struct Generator {
    random: Rng,
    /// The name and type of each variable so far.
    variables: Vec<(String, &'static str)>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self, of_type: &str) -> String {
        let mut known = self
            .variables
            .iter()
            .filter(|variable| variable.1 == of_type);
        match known.nth_back(self.random.usize(..4)) {
            Some((name, _)) => name.clone(),
            None => format!(
                "from<{of_type}>({})",
                self.pick(&["a", "b", "c", "a >> 32", "b >> 16", "c ^ a"])
            ),
        }
    }

    fn value_among(&mut self, types: &[&'static str]) -> String {
        let of_type = self.pick(types);
        self.value(of_type)
    }

    fn expand(&mut self, template: &str, of_type: &str) -> String {
        let (mut text, mut letters) = (String::new(), template.chars());
        while let Some(letter) = letters.next() {
            text += &match (letter, (letter == '?').then(|| letters.next()).flatten()) {
                ('@', _) => of_type.to_owned(),
                ('$', _) => self.value(of_type),
                ('#', _) => self.value("u32"),
                (_, Some('i')) => self.value_among(INTEGERS),
                (_, Some('f')) => self.value_among(FLOATS),
                (_, Some('b')) => format!(
                    "bits({})",
                    self.value_among(&[SCALARS, PACKED, PACKED_FLOATS].concat())
                ),
                (_, Some('k')) => format!("{}", self.random.i32(..) >> self.random.u32(1..32)),
                (_, Some('c')) => {
                    let (condition, of_type) = (self.pick(CONDITIONS), self.pick(SCALARS));
                    format!("({})", self.expand(condition, of_type))
                }
                (_, following) => [letter].into_iter().chain(following).collect(),
            };
        }
        text
    }

    fn function(&mut self, name: &str) -> String {
        let templates: Vec<_> = EXPRESSIONS
            .iter()
            .flat_map(|&(types, all)| all.iter().map(move |&one| (types, one)))
            .collect();
        let mut text = format!("INLINE u64 {name}(u64 a, u64 b, u64 c) {{\n  u64 hash = 0;\n");
        self.variables.clear();
        for index in 0..STATEMENTS {
            let (types, template) = self.pick(&templates);
            let (variable, of_type) = (format!("v{index}"), self.pick(types));
            writeln!(
                text,
                "  {of_type} {variable} = {};",
                self.expand(template, of_type)
            )
            .unwrap();
            self.variables.push((variable.clone(), of_type));
            let control = self.pick(&[
                "if (?c)",
                "for (u32 left = # % 4; left; left--)",
                "",
                "",
                "",
                "",
                "",
                "",
            ]);
            if !control.is_empty() {
                writeln!(
                    text,
                    "  {}",
                    self.expand(&format!("{control} {variable} = {template};"), of_type)
                )
                .unwrap();
            }
            writeln!(text, "  hash = hash * 3 + bits({variable});").unwrap();
        }
        text + "  return hash;\n}\n"
    }
}

const FUNCTIONS: usize = 24;
const STATEMENTS: usize = 16;
const ITEMS: usize = 500;

fn agrees_with_the_cpu(target: Target, level: &str, seed: u64) {
    let seed = seed + 100 * std::env::var("GPU_PGO_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        variables: Vec::new(),
    };
    let functions: Vec<_> = (0..FUNCTIONS)
        .map(|index| generator.function(&format!("case{index}")))
        .collect();
    let list: String = (0..FUNCTIONS)
        .map(|index| format!(" X(case{index})"))
        .collect();
    let text = format!(
        "#include \"defined.h\"\n{}#define FUNCTIONS(X){list}\n#include \"functions.h\"\n",
        functions.concat()
    );
    let path =
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("generated-{seed}.hip"));
    std::fs::write(&path, text).unwrap();

    let input = operands(seed, 3 * ITEMS);
    let expected = run_on_cpu(&path, &input);
    let program = Program::compile(target, &path, &[level]);
    let (gpu, input_buffer) = (&program.gpu, program.gpu.buffer(&input));
    for (index, function) in functions.iter().enumerate() {
        for (kind, group) in [("vector", 128), ("scalar", 1)] {
            let output = gpu.buffer(&[0; ITEMS]);
            let kernel = format!("{kind}_case{index}");
            gpu.launch(
                program.kernel(&kernel),
                ITEMS as u32,
                group,
                &[input_buffer.address, output.address],
            );
            for (at, (actual, &expected)) in output
                .read()
                .into_iter()
                .zip(&expected[index * ITEMS..])
                .enumerate()
            {
                let operands = &input[3 * at..][..3];
                assert!(
                    actual == expected,
                    "{kernel}{operands:x?} gave {actual:#x}, not {expected:#x}, in {path:?}:\n{function}"
                );
            }
        }
    }
    assert_eq!(expected.len(), FUNCTIONS * ITEMS);
}

#[test]
fn gfx90a() {
    ["-O0", "-O1", "-O2", "-O3"]
        .into_iter()
        .zip(0..)
        .for_each(|(level, seed)| agrees_with_the_cpu(CDNA2, level, seed));
}

#[test]
fn gfx942() {
    agrees_with_the_cpu(CDNA3, "-O0", 30);
    agrees_with_the_cpu(CDNA3, "-O3", 31);
}

#[test]
fn gfx950() {
    agrees_with_the_cpu(CDNA4, "-O1", 40);
    agrees_with_the_cpu(CDNA4, "-O3", 41);
}

#[test]
fn gfx1100() {
    ["-O0", "-O1", "-O2", "-O3"]
        .into_iter()
        .zip(10..)
        .for_each(|(level, seed)| agrees_with_the_cpu(RDNA, level, seed));
}

#[test]
fn gfx1100_wave64() {
    agrees_with_the_cpu(RDNA_WAVE64, "-O2", 20);
}
