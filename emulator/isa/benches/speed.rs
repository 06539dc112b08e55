//! Wave instructions a second on one core, beside a plain CPU loop: `cargo bench -p gpu-pgo-isa`.
//!
//! Criterion's elements are wave instructions. The table at the end, which `docs/performance.md` quotes, has
//! the best run of each benchmark, so that other work on the machine matters little.

#[allow(dead_code, reason = "the tests use more of it")]
#[path = "../tests/gpu/compile.rs"]
mod compile;

use std::hint::black_box;
use std::time::{Duration, Instant};

use compile::{CDNA2, Program, RDNA, Target, source};
use criterion::{Criterion, SamplingMode, Throughput};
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
const BUILDS: [(Target, &str); 4] = [(CDNA2, "-O2"), (RDNA, "-O2"), (CDNA2, "-O0"), (RDNA, "-O0")];

fn label((target, level): (Target, &str)) -> String {
    format!("{} {level}", target.chip)
}

/// Millions a second of whatever `work` counts, in the best run. `None` if the command line leaves it out.
fn best_rate(
    criterion: &mut Criterion,
    [group, name]: [&str; 2],
    mut work: impl FnMut() -> u64,
) -> Option<f64> {
    let mut best = None;
    let mut group = criterion.benchmark_group(group);
    group
        .sampling_mode(SamplingMode::Flat)
        .throughput(Throughput::Elements(work()));
    group.bench_function(name, |bencher| {
        let mut timed = |_| {
            let start = Instant::now();
            let (count, elapsed) = (work(), start.elapsed());
            let rate = count as f64 / elapsed.as_secs_f64() / 1e6;
            best = Some(rate.max(best.unwrap_or(0.0)));
            elapsed
        };
        bencher.iter_custom(|runs| (0..runs).map(&mut timed).sum());
    });
    best
}

/// The rate of each kernel.
fn kernels(
    criterion: &mut Criterion,
    build @ (target, level): (Target, &str),
) -> [Option<f64>; KERNELS.len()] {
    let program @ Program { gpu, .. } =
        &Program::compile(target, &source("benchmark.hip"), &[level]);
    KERNELS.map(|(kernel, groups)| {
        let data = gpu.zeroed(8 << 20);
        let dispatch = gpu.prepare(
            program.kernel(kernel),
            [256 * groups, 1, 1],
            [256, 1, 1],
            &[data.address],
        );
        let rate = best_rate(criterion, [kernel, &label(build)], || {
            match gpu.run(&dispatch) {
                Ok(Outcome::Finished {
                    wave_instructions, ..
                }) => wave_instructions,
                other => panic!("{kernel}: {other:?}"),
            }
        });
        gpu.free(&data);
        rate
    })
}

fn hash_on_the_cpu() -> u64 {
    const ROUNDS: u32 = 1 << 20;
    black_box((0..ROUNDS).fold(black_box(1u32), |state, round| {
        (state ^ state >> 15)
            .wrapping_mul(0x2c1b_3c6d)
            .wrapping_add(round)
    }));
    ROUNDS.into()
}

fn print_row(name: &str, rates: [Option<f64>; BUILDS.len()]) {
    let cells = rates.map(|rate| rate.map_or(String::new(), |rate| format!("{rate:.0}")));
    println!("| {name} | {} |", cells.join(" | "));
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(40)
        .nresamples(1001)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let columns = BUILDS.map(|build| kernels(&mut criterion, build));
    let plain = best_rate(&mut criterion, ["hash", "cpu"], hash_on_the_cpu);

    println!(
        "\n| Million wave instructions a second | {} |",
        BUILDS.map(label).join(" | ")
    );
    println!("| --- |{}", " ---: |".repeat(BUILDS.len()));
    for (row, (kernel, _)) in KERNELS.into_iter().enumerate() {
        print_row(kernel, columns.map(|rates| rates[row]));
    }
    let products = columns.map(|rates| rates.into_iter().product::<Option<f64>>());
    print_row(
        "geometric mean",
        products.map(|product| Some(product?.powf(1.0 / KERNELS.len() as f64))),
    );
    if let Some(plain) = plain {
        println!(
            "\nOn the CPU, the loop of `hash` (four dependent operations) makes {plain:.0} million rounds a second."
        );
    }
}
