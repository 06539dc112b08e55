//! OpenCL and hipRTC programs, on ROCm's own runtimes and compilers over the emulator.

use gpu_pgo_tests_host::{Combination, Outcome, Sandbox, steps_to_one_counters};

const ITEMS: u64 = 100;
const INSTRUMENT: &str = "-fprofile-instr-generate -fcoverage-mapping";
const BUILD_KERNEL: &str = "gpu-pgo cc clang -x cl -cl-std=CL2.0 -O2 --target=amdgcn-amd-amdhsa";

const ROCM_6_4: Combination = Combination::new("--llvm 23 --rocm 6.4", "gfx1100");

fn expected(runs: u64) -> [u64; 3] {
    steps_to_one_counters(1..=ITEMS).map(|count| count * runs)
}

fn sandbox(combination: Combination) -> Sandbox {
    let sandbox = combination.sandbox();
    sandbox.run(r#"cp "$FIXTURES"/opencl/collatz.* ."#);
    sandbox
}

/// The lines of the report's annotated source that hold `text`.
fn reported_line(sandbox: &Sandbox, profiles: &str, file: &str, text: &str) -> String {
    let shown = sandbox.run(&format!(
        "gpu-pgo report --profiles {profiles} --show {file}"
    ));
    let lines: Vec<_> = shown
        .stdout
        .lines()
        .filter(|line| line.contains(text))
        .collect();
    assert_eq!(lines.len(), 1, "{shown:?}");
    lines[0].replace(',', "")
}

/// Debian's ROCr 7.2 reports leaked signals when any program ends.
fn is_quiet(outcome: &Outcome) -> bool {
    (outcome.stderr.lines()).all(|line| line.ends_with("Signals leaked."))
}

fn kernel_binary_is_drained(combination: Combination) {
    let (sandbox, gpu) = (sandbox(combination), combination.gpu);
    sandbox.run(&format!(
        r#"{BUILD_KERNEL} -mcpu={gpu} {INSTRUMENT} collatz.cl -o collatz.hsaco
           gpu-pgo cc clang++ {INSTRUMENT} "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host"#
    ));
    for ending in ["release", "leak"] {
        let outcome = sandbox.run(&format!(
            "LLVM_PROFILE_FILE={ending}.profraw gpu-pgo emulate --gpus {gpu} -- ./host binary collatz.hsaco {ending}"
        ));
        assert!(
            outcome.stdout == "correct\n" && is_quiet(&outcome),
            "{outcome:?}"
        );
        let counts = sandbox.counts(&format!("{gpu}.*.{ending}.profraw"));
        assert_eq!(counts.of("steps_to_one"), expected(1), "{gpu} {ending}");
    }
    let shown = sandbox.run(&format!(
        "llvm-profdata merge {gpu}.*.profraw -o both.profdata
         llvm-cov show collatz.hsaco -instr-profile both.profdata"
    ));
    assert!(shown.stdout.contains(" 200|    steps[i] ="), "{shown:?}");
}

fn unmodified_opencl_is_covered(combination: Combination) {
    let (sandbox, gpu) = (sandbox(combination), combination.gpu);
    sandbox.run(&format!(
        r#"{BUILD_KERNEL} -mcpu={gpu} {INSTRUMENT} collatz.cl -o collatz.hsaco
           clang++ "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host
           gpu-pgo run --emulate {gpu} --profiles binary -- ./host binary collatz.hsaco release
           gpu-pgo run --emulate {gpu} --profiles 'a b,c' -- \
             sh -c './host source collatz.cl release && ./host source collatz.cl leak'
           rm collatz.cl"#
    ));
    let counts = sandbox.counts(&format!("binary/{gpu}.*.profraw"));
    assert_eq!(counts.of("steps_to_one"), expected(1));
    let [_, rounds, _] = expected(2);
    let line = reported_line(&sandbox, "'a b,c'", "CompileSource", "++steps");
    assert!(line.contains(&format!(" {rounds}")), "{line}");
    let line = reported_line(&sandbox, "'a b,c'", "CompileSource", "steps[i] =");
    assert!(line.contains(" 200"), "{line}");
}

fn unmodified_hiprtc_is_covered(combination: Combination) {
    let (sandbox, Combination { options, gpu }) = (sandbox(combination), combination);
    sandbox.run(&format!(
        r#"clang++ "$FIXTURES/opencl/hiprtc.cpp" -lhiprtc -lamdhip64 -o host
           gpu-pgo run --emulate {gpu} --profiles profiles -- ./host collatz.hip"#
    ));
    let [_, _, even] = expected(1);
    let line = reported_line(&sandbox, "profiles", "collatz.hip", "n /= 2");
    assert!(line.contains(&format!(" {even}")), "{options}: {line}");

    let plain = sandbox.run(&format!(
        "LLVM_PROFILE_VERBOSE=1 gpu-pgo run --no-jit --emulate {gpu} --profiles plain -- ./host collatz.hip; ls plain"
    ));
    assert_eq!(plain.stdout, "correct\n");

    let notes = sandbox.run(&format!(
        r#"gpu-pgo cc clang++ {INSTRUMENT} "$FIXTURES/opencl/hiprtc.cpp" -lhiprtc -lamdhip64 -o linked
           LLVM_PROFILE_VERBOSE=1 gpu-pgo emulate --gpus {gpu} -- ./linked collatz.hip"#
    ));
    let names_it = |line: &str| line.contains("Not instrumented") && line.contains("collatz");
    assert!(notes.stderr.lines().any(names_it), "{options}: {notes:?}");
}

#[test]
fn a_kernel_binary_is_drained_whether_or_not_its_program_is_released() {
    kernel_binary_is_drained(ROCM_6_4);
    kernel_binary_is_drained(Combination::CURRENT);
}

#[test]
fn an_unmodified_opencl_program_is_covered_from_binary_and_from_source() {
    unmodified_opencl_is_covered(ROCM_6_4);
    unmodified_opencl_is_covered(Combination::CURRENT);
}

#[test]
fn an_unmodified_hiprtc_program_is_covered_on_each_release() {
    unmodified_hiprtc_is_covered(Combination::new("--llvm 23 --rocm 6.3", "gfx90a"));
    unmodified_hiprtc_is_covered(ROCM_6_4);
    unmodified_hiprtc_is_covered(Combination::CURRENT);
}

#[test]
#[ignore = "`cargo xtask matrix` runs it"]
fn chosen_opencl() {
    kernel_binary_is_drained(Combination::chosen());
    unmodified_opencl_is_covered(Combination::chosen());
}

#[test]
#[ignore = "`cargo xtask matrix` runs it"]
fn chosen_hiprtc() {
    unmodified_hiprtc_is_covered(Combination::chosen());
}
