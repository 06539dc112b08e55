//! One small program, in every counter mode with every compiler, on the emulator.

use gpu_pgo_tests_host::{Combination, Sandbox, steps_to_one_counters};

const BLOCKS: u64 = 10;
const THREADS: u64 = 96;
const NUMBERS: u64 = 900;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";
const ONE_UNIT: &str = "-include steps.hip main.hip";
/// With this flag, the wrapper has code generated in another way.
const FUSING: &str = "-ffp-contract=fast -include steps.hip main.hip";
const TWO_UNITS: &str = "-fgpu-rdc steps.hip main.hip";

/// The counters of `steps_to_one` when one block in `period` counts.
fn expected(period: u64) -> [u64; 3] {
    let counts = |number: &u64| ((number - 1) / THREADS).is_multiple_of(period);
    steps_to_one_counters((1..=NUMBERS).filter(counts))
}

/// Builds `app` and runs it, which must give the right result and no warning.
fn build_and_run(combination: Combination, mode: &str, period: u64, flags: &str) -> Sandbox {
    let (sandbox, gpu) = (combination.sandbox(), combination.gpu);
    let built = sandbox.run(&format!(
        r#"unset CPATH; cp "$FIXTURES"/{{compilers/*,wrapper/lean_hip.h}} .
           gpu-pgo cc --counters={mode} --sample={period} clang++ --offload-arch={gpu} -O2 {flags} -lamdhip64 -o app"#
    ));
    assert_eq!(built.stderr, "");
    if mode != "wave" {
        // The counts would be right in `wave` too.
        sandbox.run(&format!("grep -q 'counters={mode} sample={period}' app"));
    }
    let ran = sandbox.run(&format!(
        "gpu-pgo run --emulate {gpu} --profiles profiles -- ./app"
    ));
    let [_, steps, _] = expected(1);
    assert_eq!(ran.stdout, format!("{steps}\n"));
    assert!(!ran.stderr.contains("gpu-pgo: warning"), "{}", ran.stderr);
    sandbox
}

fn counts_exactly(combination: Combination, mode: &str, period: u64, flags: &str) -> Sandbox {
    let sandbox = build_and_run(combination, mode, period, &format!("{COVERAGE} {flags}"));
    let counts = sandbox.counts("profiles/gfx*.profraw");
    let [calls, ..] = expected(period);
    assert_eq!(counts.of("steps_to_one"), expected(period));
    assert_eq!(
        counts.of("collatz"),
        [BLOCKS.div_ceil(period) * THREADS, calls]
    );
    sandbox
}

fn reports_with_hips_headers(combination: Combination) {
    let sandbox = counts_exactly(combination, "fast", 1, ONE_UNIT);
    let lcov = sandbox
        .run(
            r"gpu-pgo report app --profiles profiles --side device --include 'steps\.hip' --lcov -",
        )
        .stdout;
    let [calls, rounds, even] = expected(1);
    for (line, count) in [(2, calls), (5, even), (7, rounds - even), (8, rounds)] {
        assert!(lcov.contains(&format!("\nDA:{line},{count}\n")), "{lcov}");
    }
}

fn counts_without_headers(combination: Combination, mode: &str, period: u64, units: &str) {
    counts_exactly(combination, mode, period, &format!("-nogpuinc {units}"));
}

fn builds_with_its_profile(combination: Combination) {
    let flags = format!("-nogpuinc {ONE_UNIT}");
    let generate = format!("-fprofile-generate {flags}");
    let ir = build_and_run(combination, "fast", 1, &generate).run(&format!(
        "gpu-pgo merge --profiles profiles -o app.profdata >&2
         gpu-pgo cc clang++ --offload-arch={} -O2 -fprofile-use=app.profdata {flags} \
           -Werror=backend-plugin --offload-device-only -S -emit-llvm -o -",
        combination.gpu
    ));
    let threads = BLOCKS * THREADS;
    let entries = format!(r#""function_entry_count", i64 {threads}}}"#);
    let weights = format!(
        r#""branch_weights", i32 {NUMBERS}, i32 {}}}"#,
        threads - NUMBERS
    );
    for metadata in [entries, weights] {
        assert!(ir.stdout.contains(&metadata), "{metadata}\n{}", ir.stdout);
    }
}

/// Each compiler gets kernels of its own. `GPU_PGO_TEST_KERNELS` and `GPU_PGO_TEST_SEED` ask for others.
fn specialises_random_kernels(combination: Combination, name: &str) {
    let setting = |variable| {
        std::env::var(variable)
            .ok()
            .map(|text| text.parse().unwrap())
    };
    let kernels: usize = setting("GPU_PGO_TEST_KERNELS").unwrap_or(4);
    let seed = setting("GPU_PGO_TEST_SEED").unwrap_or(name.bytes().map(usize::from).sum());
    let (sandbox, gpu) = (combination.sandbox(), combination.gpu);
    let built = sandbox.run(&format!(
        r#"unset CPATH
           build() {{ gpu-pgo cc --explain clang++ -x hip -nogpuinc --offload-arch={gpu} -O3 -DSEED={seed} -DKERNELS={kernels} \
             -include "$FIXTURES"/wrapper/lean_hip.h "$FIXTURES"/../tests-gpu/Inputs/random-kernels.h -lamdhip64 -o app "$@"; }}
           build -fprofile-generate; gpu-pgo run --emulate {gpu} -- ./app; gpu-pgo merge -o app.profdata
           build -fprofile-use=app.profdata; gpu-pgo emulate --gpus {gpu} -- ./app others"#
    ));
    let copies = built
        .stderr
        .matches("specialised for at least 100%")
        .count();
    assert!(2 * copies >= kernels, "{}", built.stderr);
}

/// `cargo xtask matrix` knows these tests by name.
macro_rules! tests {
    ($(#[$attribute:meta])* $name:ident, $combination:expr) => {
        mod $name {
            use super::*;

            #[test]
            $(#[$attribute])*
            fn fast() {
                reports_with_hips_headers($combination);
            }

            #[test]
            $(#[$attribute])*
            fn hit() {
                counts_without_headers($combination, "hit", 1, ONE_UNIT);
            }

            #[test]
            $(#[$attribute])*
            fn wave() {
                counts_without_headers($combination, "wave", 1, ONE_UNIT);
            }

            #[test]
            $(#[$attribute])*
            fn sample() {
                counts_without_headers($combination, "fast", 4, FUSING);
                counts_without_headers($combination, "wave", 2, ONE_UNIT);
            }

            #[test]
            $(#[$attribute])*
            fn rdc() {
                counts_without_headers($combination, "fast", 1, TWO_UNITS);
            }

            #[test]
            $(#[$attribute])*
            fn pgo() {
                builds_with_its_profile($combination);
                specialises_random_kernels($combination, stringify!($name));
            }
        }
    };
}

tests!(clang_18, Combination::OLD);
tests!(
    clang_19,
    Combination::new("--llvm 19 --rocm 6.4", "gfx1100")
);
tests!(clang_20, Combination::new("--llvm 20 --rocm 7.2", "gfx942"));
tests!(clang_21, Combination::new("--llvm 21 --rocm 6.4", "gfx90a"));
tests!(clang_22, Combination::CURRENT);
tests!(clang_23, Combination::new("--llvm 23 --rocm 7.2", "gfx950"));
tests!(clang_24, Combination::new("--llvm 24 --rocm 7.2", "gfx942"));
tests!(
    static_clang,
    Combination::new("--compiler static --rocm 7.2", "gfx942")
);
tests!(
    amd_7_2,
    Combination::new("--compiler amd-7.2 --rocm 7.2", "gfx942")
);
tests!(
    amd_10_0,
    Combination::new("--compiler amd-10.0 --rocm 7.2", "gfx950")
);
tests!(
    #[ignore = "`cargo xtask matrix` runs it"]
    chosen,
    Combination::chosen()
);
