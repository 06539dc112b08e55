//! Wave instructions a second on one core, beside a plain CPU loop: `cargo bench -p gpu-pgo-isa`.
//!
//! Each figure is the best of many short runs, so that other work on the machine matters little.
#![allow(dead_code, reason = "the tests use more of `compile`")]

#[path = "../tests/gpu/compile.rs"]
mod compile;

use std::hint::black_box;
use std::time::Instant;

use compile::{CDNA2, Program, RDNA, source};
use gpu_pgo_isa::Outcome;

/// Each with a number of workgroups that takes about a millisecond.
const KERNELS: [(&str, u32); 7] = [
    ("hash", 16),
    ("collatz", 8),
    ("mandelbrot", 128),
    ("streaming", 1024),
    ("tiled_product", 8),
    ("histogram", 512),
    ("divide", 8),
];
const RUNS: usize = 40;

/// Millions a second of whatever `work` counts.
fn best_rate(mut work: impl FnMut() -> u64) -> f64 {
    let rate = |_| {
        let start = Instant::now();
        work() as f64 / start.elapsed().as_secs_f64() / 1e6
    };
    (0..RUNS).map(rate).fold(0.0, f64::max)
}

fn main() {
    let builds = [(CDNA2, "-O2"), (RDNA, "-O2"), (CDNA2, "-O0"), (RDNA, "-O0")];
    let programs =
        builds.map(|(target, level)| Program::compile(target, &source("benchmark.hip"), &[level]));
    let names = builds.map(|(target, level)| format!("{} {level}", target.chip));
    println!(
        "| Million wave instructions a second | {} |\n| --- |{}",
        names.join(" | "),
        " ---: |".repeat(names.len())
    );
    let mut logarithms = [0.0; 4];
    for (kernel, groups) in KERNELS {
        let rates = programs.each_ref().map(|program @ Program { gpu, .. }| {
            let data = gpu.zeroed(8 << 20);
            let dispatch = gpu.prepare(
                program.kernel(kernel),
                [256 * groups, 1, 1],
                [256, 1, 1],
                &[data.address],
            );
            let rate = best_rate(|| match gpu.run(&dispatch) {
                Ok(Outcome::Finished { wave_instructions }) => wave_instructions,
                other => panic!("{kernel}: {other:?}"),
            });
            gpu.free(&data);
            rate
        });
        logarithms
            .iter_mut()
            .zip(rates)
            .for_each(|(sum, rate)| *sum += rate.ln());
        println!(
            "| {kernel} | {} |",
            rates.map(|rate| format!("{rate:.0}")).join(" | ")
        );
    }
    let means = logarithms.map(|sum| format!("{:.0}", (sum / KERNELS.len() as f64).exp()));
    println!("| geometric mean | {} |", means.join(" | "));

    let rounds = 1 << 20;
    let plain = best_rate(|| {
        black_box((0..rounds).fold(black_box(1u32), |state, round| {
            (state ^ state >> 15)
                .wrapping_mul(0x2c1b_3c6d)
                .wrapping_add(round)
        }));
        rounds.into()
    });
    println!(
        "\nOn the CPU, the loop of `hash` (four dependent operations) makes {plain:.0} million rounds a second."
    );
}
