//! What counting costs on AMD, as far as the emulator can say. No time is measured, so every run
//! gives the same figures.

mod measure;

use crate::COVERAGE;
use gpu_pgo_chips::{Chip, GFX942, GFX1100};
use gpu_pgo_tests_host::Sandbox;
use measure::{Cost, costs};

const KERNELS: usize = 19;

/// Unlike coverage, it counts selects.
const PGO: &str = "-fprofile-generate";

/// The most for each of [`FIGURES`]. Lower them when counting gets cheaper.
#[rustfmt::skip]
const CEILINGS: [(&Chip, &str, &str, [f64; 6]); 5] = [
    (&GFX942, "--counters=fast", COVERAGE, [2.14, 3.70, 84.5, 16.5, 27.5, 0.0]),
    (&GFX942, "--counters=hit", COVERAGE, [1.81, 3.25, 83.5, 14.0, 25.0, 0.0]),
    (&GFX942, "--counters=fast --no-values", PGO, [1.93, 2.74, 84.0, 14.5, 26.5, 0.0]),
    (&GFX1100, "--counters=fast", COVERAGE, [1.91, 2.92, 86.5, 18.5, 21.5, 0.0]),
    (&GFX1100, "--counters=hit", COVERAGE, [1.65, 2.64, 85.5, 15.5, 21.0, 0.0]),
];

const FIGURES: [&str; 6] = [
    "Instructions",
    "Worst",
    "Atomic updates for each block",
    "Vector registers",
    "Scalar registers",
    "Spilled",
];

/// One chip's kernels without counting.
struct Plain {
    sandbox: Sandbox,
    chip: &'static Chip,
    costs: Vec<Cost>,
}

impl Plain {
    fn new(chip: &'static Chip) -> Self {
        let sandbox = Sandbox::llvm(23);
        let costs = costs(&sandbox, chip, "clang++");
        assert_eq!(costs.len(), KERNELS);
        Self {
            sandbox,
            chip,
            costs,
        }
    }

    /// `options` are the wrapper's, and `flags` the compiler's.
    fn counted(&self, options: &str, flags: &str) -> Vec<Cost> {
        let compiler = format!("gpu-pgo cc {options} clang++ {flags}");
        let counted = costs(&self.sandbox, self.chip, &compiler);
        for (plain, counted) in self.costs.iter().zip(&counted) {
            assert!(plain.output == counted.output, "{}", plain.kernel);
        }
        counted
    }

    /// Each kernel's instructions, as a multiple of those without counting.
    fn ratios(&self, counted: &[Cost]) -> Vec<f64> {
        let pairs = self.costs.iter().zip(counted);
        let ratio =
            |(plain, it): (&Cost, &Cost)| it.instructions as f64 / plain.instructions as f64;
        pairs.map(ratio).collect()
    }

    /// The [`FIGURES`] of the kernels that are wanted. The first is a geometric mean of ratios, and
    /// the last four are means.
    fn figures(&self, counted: &[Cost], is_wanted: impl Fn(&Cost) -> bool) -> [f64; 6] {
        let mut kernels = Vec::from_iter(counted.iter().zip(self.ratios(counted)));
        kernels.retain(|(cost, _)| is_wanted(cost));
        let mean = |figure: fn(&Cost, f64) -> f64| {
            let figures = kernels.iter().map(|&(cost, ratio)| figure(cost, ratio));
            figures.sum::<f64>() / kernels.len() as f64
        };
        [
            mean(|_, ratio| ratio.ln()).exp(),
            kernels.iter().map(|&(_, ratio)| ratio).fold(0.0, f64::max),
            mean(|cost, _| cost.atomic_updates as f64) / f64::from(measure::BLOCKS),
            mean(|cost, _| cost.vector_registers as f64),
            mean(|cost, _| cost.scalar_registers as f64),
            mean(|cost, _| cost.spilled_registers as f64),
        ]
    }
}

#[test]
fn counting_costs_no_more_than_it_did() {
    for of_one_chip in CEILINGS.chunk_by(|one, next| one.0 == next.0) {
        let plain = Plain::new(of_one_chip[0].0);
        for (chip, options, flags, ceilings) in of_one_chip {
            let figures = plain.figures(&plain.counted(options, flags), |_| true);
            for ((name, figure), ceiling) in FIGURES.iter().zip(figures).zip(ceilings) {
                assert!(
                    figure <= *ceiling,
                    "{chip} {options} {flags}: {name} is {figure}, and was at most {ceiling}. \
                     `cargo xtask bench amd` shows each kernel, with coverage."
                );
            }
        }
    }
}

#[test]
#[ignore = "a benchmark: `cargo xtask bench amd` runs it"]
fn tables() {
    const BUILDS: [&str; 4] = [
        "--counters=fast",
        "--counters=hit",
        "--counters=wave",
        "--sample=16",
    ];
    let cells = |figures: &[f64]| String::from_iter(figures.iter().map(|it| format!(" {it:.2} |")));
    let heading = |first: &str, names: &[&str]| {
        let lines = "| --- ".repeat(2) + &"| ---: ".repeat(names.len());
        println!("\n| {first} | Kernels | {} |\n{lines}|", names.join(" | "));
    };
    let group = |is_tuned| if is_tuned { "tuned" } else { "untuned" };
    for chip in [&GFX942, &GFX1100] {
        let plain = Plain::new(chip);
        let counted = BUILDS.map(|options| plain.counted(options, COVERAGE));

        heading(&format!("Wave instructions on {chip}"), &BUILDS);
        let ratios = counted.each_ref().map(|costs| plain.ratios(costs));
        for (place, cost) in plain.costs.iter().enumerate() {
            let ratios = cells(&ratios.each_ref().map(|of_build| of_build[place]));
            println!("| {} | {} |{ratios}", cost.kernel, group(cost.is_tuned));
        }

        heading(&chip.to_string(), &FIGURES);
        let builds = [("plain", &plain.costs)].into_iter();
        for (name, costs) in builds.chain(BUILDS.into_iter().zip(&counted)) {
            for is_tuned in [true, false] {
                let figures = plain.figures(costs, |cost| cost.is_tuned == is_tuned);
                println!("| {name} | {} |{}", group(is_tuned), cells(&figures));
            }
        }
    }
}
