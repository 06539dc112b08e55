//! OpenCL and hipRTC programs, on ROCm's own runtimes and compilers over the emulator.

use gpu_pgo_testkit::{Sandbox, Toolchain};

const ITEMS: u64 = 100;
const INSTRUMENT: &str = "-fprofile-instr-generate -fcoverage-mapping";
const BUILD_KERNEL: &str = "gpu-pgo cc clang -x cl -cl-std=CL2.0 -O2 --target=amdgcn-amd-amdhsa";

/// The counters of `steps_to_one`: its calls, the loop's rounds, and the rounds with an even number.
fn expected(runs: u64) -> [u64; 3] {
    let next = |&n: &u64| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let rounds: Vec<u64> = (1..=ITEMS)
        .flat_map(|start| std::iter::successors(Some(start), next).take_while(|&n| n != 1))
        .collect();
    let even = rounds.iter().filter(|&n| n % 2 == 0).count();
    [ITEMS, rounds.len() as u64, even as u64].map(|count| count * runs)
}

fn sandbox(options: &str) -> Sandbox {
    let sandbox = Sandbox::new(Toolchain::with(options));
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

#[test]
fn a_kernel_binary_is_drained_whether_or_not_its_program_is_released() {
    for llvm in [22, 23] {
        let sandbox = sandbox(&format!("--rocm 6.4 --llvm {llvm}"));
        sandbox.run(&format!(
            r#"{BUILD_KERNEL} -mcpu=gfx90a {INSTRUMENT} collatz.cl -o collatz.hsaco
               gpu-pgo cc clang++ {INSTRUMENT} "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host"#
        ));
        for ending in ["release", "leak"] {
            let run = format!(
                "LLVM_PROFILE_FILE={ending}.profraw gpu-pgo emulate -- ./host binary collatz.hsaco {ending}"
            );
            let outcome = sandbox.run(&run);
            assert_eq!((&*outcome.stdout, &*outcome.stderr), ("correct\n", ""));
            let counts = sandbox.counts(&format!("gfx90a.*.{ending}.profraw"));
            assert_eq!(counts.of("steps_to_one"), expected(1), "{llvm} {ending}");
        }
        let shown = sandbox.run(
            "llvm-profdata merge gfx90a.*.profraw -o both.profdata
                                 llvm-cov show collatz.hsaco -instr-profile both.profdata",
        );
        assert!(shown.stdout.contains(" 200|    steps[i] ="), "{shown:?}");
    }
}

#[test]
fn an_unmodified_opencl_program_is_covered_from_binary_and_from_source() {
    let sandbox = sandbox("--rocm 6.4");
    sandbox.run(&format!(
        r#"{BUILD_KERNEL} -mcpu=gfx1100 {INSTRUMENT} collatz.cl -o collatz.hsaco
           clang++ "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host
           gpu-pgo run --emulate gfx1100 --profiles binary -- ./host binary collatz.hsaco release
           gpu-pgo run --emulate gfx90a --profiles 'a b,c' -- \
             sh -c './host source collatz.cl release && ./host source collatz.cl leak'
           rm collatz.cl"#
    ));
    assert_eq!(
        sandbox
            .counts("binary/gfx1100.*.profraw")
            .of("steps_to_one"),
        expected(1)
    );
    let [_, rounds, _] = expected(2);
    let line = reported_line(&sandbox, "'a b,c'", "CompileSource", "++steps");
    assert!(line.contains(&format!(" {rounds}")), "{line}");
    let line = reported_line(&sandbox, "'a b,c'", "CompileSource", "steps[i] =");
    assert!(line.contains(" 200"), "{line}");
}

#[test]
fn an_unmodified_hiprtc_program_is_covered_on_both_releases() {
    for rocm in ["6.3", "6.4"] {
        let sandbox = sandbox(&format!("--rocm {rocm}"));
        sandbox.run(
            r#"clang++ "$FIXTURES/opencl/hiprtc.cpp" -lhiprtc -lamdhip64 -o host
               gpu-pgo run --emulate gfx90a --profiles profiles -- ./host collatz.hip"#,
        );
        let [_, _, even] = expected(1);
        let line = reported_line(&sandbox, "profiles", "collatz.hip", "n /= 2");
        assert!(line.contains(&format!(" {even}")), "{rocm}: {line}");

        let plain = sandbox.run("LLVM_PROFILE_VERBOSE=1 gpu-pgo run --no-jit --emulate gfx90a --profiles plain -- ./host collatz.hip; ls plain");
        assert_eq!(plain.stdout, "correct\n");

        let notes = sandbox.run(&format!(
            r#"gpu-pgo cc clang++ {INSTRUMENT} "$FIXTURES/opencl/hiprtc.cpp" -lhiprtc -lamdhip64 -o linked
               LLVM_PROFILE_VERBOSE=1 gpu-pgo emulate -- ./linked collatz.hip"#
        ));
        let names_it = |line: &str| line.contains("Not instrumented") && line.contains("collatz");
        assert!(notes.stderr.lines().any(names_it), "{rocm}: {notes:?}");
    }
}
