//! Overflow, threads that never return, and sampling. The counts are worked out from the source.

use crate::{COVERAGE, build, profile, run};
use gpu_pgo_tests_host::Sandbox;

const KERNELS: &str =
    "long_branchy long_crowded long_wide nested ends_early returns_before_barrier grid";

fn build_limits(sandbox: &Sandbox, name: &str, options: &str) {
    let flags = format!("-O2 {COVERAGE} $FIXTURES/counters/limits.hip");
    build(sandbox, name, options, "gfx90a", &flags);
}

#[test]
fn every_mode_is_exact_at_the_limits() {
    let sandbox = Sandbox::quick(23);
    for mode in ["wave", "fast", "hit"] {
        build_limits(&sandbox, mode, &format!("--counters={mode}"));
        run(&sandbox, mode, "gfx90a", KERNELS);
        let counts = sandbox.counts(&format!("{mode}.out/gfx*"));
        let iterations: u64 = (0..64).map(|thread| 70_000 + 100 * thread).sum();
        assert_eq!(counts.of("long_branchy"), [64, iterations, iterations / 4]);
        let every = (1..=8).map(|period| 64 * 840 * 160 / period);
        assert_eq!(
            counts.of("long_crowded"),
            Vec::from_iter([64].into_iter().chain(every))
        );
        assert_eq!(counts.of("long_wide"), [64, 64 * 128 * 600, 64 * 127 * 600]);
        assert_eq!(counts.of("nested"), [64, 64 * 300, 300 * (64 * 250 + 32)]);
        assert_eq!(counts.of("ends_early"), [128, 64 * (4 + 5), 128]);
        assert_eq!(counts.of("quit"), [128]);
        assert_eq!(counts.of("returns_before_barrier"), [128, 28, 100 * 5]);
        assert_eq!(counts.0["grid"], [18 * 64, 6 * 64]);
    }
    assert_eq!(profile(&sandbox, "fast"), profile(&sandbox, "wave"));

    // `wave` would take hours.
    let totals = vec![
        128,
        2 * (0..64).map(|thread| (1 << 33) + thread).sum::<u64>(),
    ];
    for (mode, uniform) in [("fast", vec![128, 128 << 33]), ("hit", vec![0, 0])] {
        run(&sandbox, mode, "gfx90a", "huge");
        let profile = profile(&sandbox, mode);
        let counts = profile.of("huge").unwrap();
        assert_eq!(
            (&counts.totals, &counts.uniform),
            (&totals, &Some(uniform)),
            "{mode}"
        );
    }
}

#[test]
fn every_mode_samples_the_same_blocks() {
    let sandbox = Sandbox::quick(23);
    for mode in ["wave", "fast", "hit"] {
        build_limits(&sandbox, mode, &format!("--counters={mode} --sample=4"));
        run(&sandbox, mode, "gfx90a", "grid");
        // Blocks 0, 4, 8, 12 and 16 of a grid three wide are in columns 0, 1, 2, 0 and 1.
        assert_eq!(
            sandbox.counts(&format!("{mode}.out/gfx*")).0["grid"],
            [5 * 64, 2 * 64]
        );
    }
}

#[test]
fn unoptimised_code_is_exact() {
    let sandbox = Sandbox::quick(23);
    build(
        &sandbox,
        "fast",
        "",
        "gfx90a",
        &format!("-O0 {COVERAGE} $FIXTURES/counters/limits.hip"),
    );
    run(
        &sandbox,
        "fast",
        "gfx90a",
        "ends_early returns_before_barrier",
    );
    let counts = sandbox.counts("fast.out/gfx*");
    assert_eq!(counts.of("ends_early"), [128, 64 * (4 + 5), 128]);
    assert_eq!(counts.of("returns_before_barrier"), [128, 28, 100 * 5]);
}
