//! Seeded random kernels. `GPU_PGO_TEST_SEED` moves every test to other programs.

use crate::random::Cycles;
use crate::{COVERAGE, PGO, build, random, raw, run};
use gpu_pgo_testkit::Sandbox;

fn with_program(llvm: u32, seed: u64, cycles: Cycles) -> Sandbox {
    let shift = std::env::var("GPU_PGO_TEST_SEED").map_or(0, |text| text.parse().unwrap());
    let sandbox = Sandbox::llvm(llvm);
    sandbox.write("random.hip", random::program(seed + 100 * shift, cycles));
    sandbox
}

fn build_and_run(sandbox: &Sandbox, mode: &str, gpu: &str, flags: &str) {
    build(
        sandbox,
        mode,
        &format!("--counters={mode}"),
        gpu,
        &format!("{flags} random.hip"),
    );
    run(sandbox, mode, gpu, "");
}

fn assert_fast_equals_wave(sandbox: &Sandbox, gpu: &str, flags: &str) {
    build_and_run(sandbox, "wave", gpu, flags);
    build_and_run(sandbox, "fast", gpu, flags);
    sandbox.run("grep -q counters=fast fast; ! grep -q counters=fast wave");
    let (wave, fast) = (raw(sandbox, "wave"), raw(sandbox, "fast"));
    for (function, counts) in &wave {
        assert_eq!(Some(counts), fast.get(function), "function {function:#x}");
    }
    let partly_uniform = wave.values().filter(|(totals, uniform)| {
        let mut pairs = totals.iter().zip(uniform.iter().flatten());
        pairs.any(|(total, uniform)| (1..*total).contains(uniform))
    });
    assert!(partly_uniform.count() >= random::FUNCTIONS / 2);
}

fn assert_equals_the_cpu(sandbox: &Sandbox, mode: &str) {
    let device = sandbox.counts(&format!("{mode}.out/gfx*"));
    let host = sandbox.counts(&format!("{mode}.out/host.profraw"));
    for index in 0..random::FUNCTIONS {
        let name = format!("random{index}jjji");
        let name = host.0.keys().find(|key| key.ends_with(&name)).unwrap();
        assert_eq!(device.0[name], host.0[name], "{name}");
    }
}

/// Every line and branch of `random.hip`, and whether it was reached.
fn verdicts(sandbox: &Sandbox, mode: &str) -> Vec<String> {
    let lcov = sandbox.run(&format!(
        "gpu-pgo report --side device --lcov {mode}.lcov --profiles {mode}.out ./{mode} >&2
         sed -n '/^SF:.*random.hip/,/^end_of_record/p' {mode}.lcov"
    ));
    let records = lcov
        .stdout
        .lines()
        .filter(|line| line.starts_with("DA:") || line.starts_with("BRDA:"));
    let verdict = |record: &str| {
        let (place, count) = record.rsplit_once(',').unwrap();
        format!("{place} {}", !["0", "-"].contains(&count))
    };
    records.map(verdict).collect()
}

#[test]
fn coverage_in_every_mode_is_the_cpus() {
    let sandbox = with_program(23, 1, Cycles::OneEntry);
    let flags = format!("-O2 {COVERAGE}");
    assert_fast_equals_wave(&sandbox, "gfx90a", &flags);
    assert_equals_the_cpu(&sandbox, "fast");

    build_and_run(&sandbox, "hit", "gfx90a", &flags);
    let exact = verdicts(&sandbox, "fast");
    assert!(
        exact
            .iter()
            .any(|verdict| verdict.starts_with("BRDA") && verdict.ends_with("false"))
    );
    assert_eq!(verdicts(&sandbox, "hit"), exact);
    assert_equals_the_cpu(&sandbox, "hit");
}

#[test]
fn totals_alone_are_the_cpus_with_32_lanes() {
    let sandbox = with_program(23, 4, Cycles::OneEntry);
    build_and_run(&sandbox, "hit", "gfx1100", &format!("-O3 {COVERAGE}"));
    assert_equals_the_cpu(&sandbox, "hit");
}

#[test]
fn pgo_counts_are_those_of_wave_with_32_lanes() {
    assert_fast_equals_wave(
        &with_program(23, 2, Cycles::OneEntry),
        "gfx1100",
        &format!("-O3 {PGO}"),
    );
}

#[test]
fn pgo_counts_are_those_of_wave_in_relocatable_code() {
    assert_fast_equals_wave(
        &with_program(23, 3, Cycles::OneEntry),
        "gfx90a",
        &format!("-O2 -fgpu-rdc {PGO}"),
    );
}

#[test]
fn cycles_with_two_entries_count_like_the_cpu() {
    let sandbox = with_program(23, 1, Cycles::AlsoTwoEntries);
    build_and_run(&sandbox, "fast", "gfx90a", &format!("-O2 {COVERAGE}"));
    assert_equals_the_cpu(&sandbox, "fast");
}

#[test]
fn clang_22_counts_like_the_cpu() {
    let sandbox = with_program(22, 5, Cycles::AlsoTwoEntries);
    build_and_run(&sandbox, "fast", "gfx1100", &format!("-O2 {COVERAGE}"));
    sandbox.run("grep -q __gpu_pgo_copies fast");
    assert_equals_the_cpu(&sandbox, "fast");
}
