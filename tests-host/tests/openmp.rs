//! OpenMP's target regions, under LLVM's own offload library on the emulator. The programs' comments
//! say how often their lines run.

use gpu_pgo_tests_host::{Combination, Sandbox};
use std::collections::BTreeMap;
use std::fs;

const COVERAGE: &str = "-fprofile-instr-generate -fcoverage-mapping";

/// The two releases for which Debian has a device runtime.
const LLVM_19: Combination = Combination::new("--llvm 19 --rocm 6.3", "gfx90a");
const LLVM_21: Combination = Combination::new("--llvm 21 --rocm 7.2", "gfx942");

fn sandbox(combination: Combination) -> Sandbox {
    let sandbox = combination.sandbox();
    sandbox.run(r#"cp "$FIXTURES"/openmp/* ."#);
    sandbox
}

/// The sum of products that follows `word` in a line's comment.
fn expected(line: &str, word: &str) -> Option<u64> {
    let mut claims = line.split_once("// ")?.1.split(", ");
    let sum = claims.find_map(|claim| claim.strip_prefix(word)?.strip_prefix(' '))?;
    let product = |product: &str| -> Option<u64> {
        let factors = product.split(" * ");
        factors.map(|factor| factor.parse::<u64>().ok()).product()
    };
    sum.split(" + ").map(product).sum()
}

/// For each line of a file in an lcov report, the last fields of its entries of one kind.
fn entries(report: &str, file: &str, kind: &str) -> BTreeMap<usize, Vec<u64>> {
    let mut records = report.split("end_of_record");
    let record = records.find(|record| record.contains(&format!("/{file}\n")));
    let mut entries: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in record.unwrap_or_default().lines() {
        if let Some(fields) = entry.strip_prefix(kind) {
            let fields = Vec::from_iter(fields.split(','));
            let count = fields[fields.len() - 1].parse().unwrap_or(0);
            let line = fields[0].parse().unwrap();
            entries.entry(line).or_default().push(count);
        }
    }
    entries
}

/// Runs `./app`, and holds each side's report on the `binaries` to the comments of the `sources`.
#[track_caller]
fn check_counts(sandbox: &Sandbox, gpu: &str, binaries: &str, sources: &[&str]) {
    let run = sandbox.run(&format!(
        "OMP_TARGET_OFFLOAD=mandatory gpu-pgo run --emulate {gpu} -- ./app"
    ));
    let words = Vec::from_iter(run.stdout.split_whitespace());
    assert!(
        matches!(words[..], [right, "of", all, "right"] if right == all),
        "{run:?}"
    );
    let files = sandbox.run("ls profiles").stdout;
    assert!(
        !files.contains("amdhsa"),
        "the offload library wrote {files}"
    );

    let mut wrong = Vec::new();
    for (side, word) in [(gpu, "gpu"), ("host", "host")] {
        let report = sandbox.run(&format!("gpu-pgo report --side {side} --lcov - {binaries}"));
        assert!(!report.stderr.contains("warning"), "{report:?}");
        for source in sources {
            let [lines, branches] =
                ["DA:", "BRDA:"].map(|kind| entries(&report.stdout, source, kind));
            let text = fs::read_to_string(sandbox.path(source)).unwrap();
            assert!(text.lines().any(|line| expected(line, word).is_some()));
            for (line, number) in text.lines().zip(1..) {
                let arms = ["true", "false"].map(|arm| expected(line, arm));
                let arms = arms.into_iter().collect::<Option<Vec<_>>>();
                let claims = [
                    (expected(line, word).map(|count| vec![count]), &lines),
                    (arms.filter(|_| side == gpu), &branches),
                ];
                for (claim, entries) in claims {
                    let found = entries.get(&number);
                    if claim.is_some() && claim.as_ref() != found {
                        wrong.push(format!("{source}:{number} on {side} has {found:?}: {line}"));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// A library in one step, and a program of two units in three. Each way to name the GPU is used.
fn check_program(combination: Combination, mode: &str, flags: &str) {
    let (sandbox, gpu) = (sandbox(combination), combination.gpu);
    let built = sandbox.run(&format!(
        r#"export GPU_PGO_COUNTERS={mode}
           flags="-fopenmp {flags} {COVERAGE} -Werror -Wno-pass-failed"
           gpu-pgo cc clang $flags --offload-arch={gpu} -fPIC -shared library.c -o libsquares.so
           gpu-pgo cc clang $flags --offload-arch={gpu} -c regions.c -MD
           flags+=" -fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march={gpu}"
           gpu-pgo cc clang++ $flags -c templates.cpp
           gpu-pgo cc clang++ $flags regions.o templates.o libsquares.so -Wl,-rpath,"$PWD" -o app
           grep -q units.h regions.d"#
    ));
    assert_eq!(built.stderr, "");
    let sources = ["regions.c", "templates.cpp", "library.c"];
    check_counts(&sandbox, gpu, "app libsquares.so", &sources);
}

#[test]
fn every_kind_of_region_is_counted_exactly() {
    check_program(LLVM_19, "fast", "-O2");
    check_program(LLVM_21, "fast", "-O2");
}

#[test]
fn so_it_is_in_the_other_modes_with_debug_information_and_with_mcdc() {
    check_program(
        Combination {
            gpu: "gfx942",
            ..LLVM_19
        },
        "hit",
        "-O2 -g",
    );
    check_program(LLVM_19, "wave", "-O3 -fcoverage-mcdc");
}

/// From LLVM 20 on the offload library reads profiles itself: by their variables, and in 23 by their table.
/// For a target with features, the link gets no device library.
#[test]
fn a_bare_kernel_is_counted_once() {
    for (options, target) in [
        (LLVM_19.options, "gfx942:xnack-"),
        ("--llvm 22 --rocm 7.2", "gfx942"),
        ("--llvm 23 --rocm 7.2", "gfx942:xnack-"),
        ("--compiler amd-7.2 --rocm 7.2", "gfx942"),
    ] {
        let sandbox = sandbox(Combination::new(options, "gfx942"));
        sandbox.run(&format!(
            "gpu-pgo cc clang -fopenmp -fopenmp-extensions --offload-arch={target} -O2 {COVERAGE} bare.c -o app"
        ));
        check_counts(&sandbox, "gfx942", "app", &["bare.c"]);
    }
}

#[test]
fn a_profile_gives_the_gpus_branches_their_weights() {
    for combination in [LLVM_19, LLVM_21] {
        let (sandbox, gpu) = (sandbox(combination), combination.gpu);
        let used = sandbox.run(&format!(
            r#"cc="gpu-pgo cc clang -fopenmp -fopenmp-extensions --offload-arch={gpu} -O2 -Werror bare.c"
               for kind in profile profile-instr; do
                 $cc -f$kind-generate -o app
                 gpu-pgo run --emulate {gpu} --profiles $kind -- ./app >&2
                 gpu-pgo merge --profiles $kind -o $kind.profdata >&2
                 $cc -f$kind-use=$kind.profdata -S -emit-llvm --offload-device-only -o - | grep branch_weights
                 $cc -f$kind-use=$kind.profdata -o app
                 gpu-pgo emulate --gpus {gpu} -- ./app
               done"#
        ));
        // Of 128 threads, 43 have a multiple of three. The front end adds one to each count.
        let [by_optimiser, by_front_end, _] = Vec::from_iter(used.stdout.split("1 of 1 right"))[..]
        else {
            panic!("{used:?}");
        };
        for (weights, [multiples, others]) in [(by_optimiser, [43, 85]), (by_front_end, [44, 86])] {
            let pairs = [[multiples, others], [others, multiples]];
            let is_there =
                |[yes, no]: [u32; 2]| weights.contains(&format!("i32 {yes}, i32 {no}}}"));
            assert!(pairs.into_iter().any(is_there), "{used:?}");
        }
    }
}

#[test]
fn what_cannot_be_counted_gets_one_line_and_no_counters() {
    let sandbox = sandbox(LLVM_21);
    for (flags, cause) in [
        (
            format!("--offload-arch=sm_80 -nogpulib -nogpuinc {COVERAGE}"),
            "on AMD GPUs only",
        ),
        (
            format!("--offload-arch=gfx942 -fopenmp-target-jit {COVERAGE}"),
            "-fopenmp-target-jit",
        ),
        (
            "--offload-arch=gfx942 -fcs-profile-generate".into(),
            "-fcs-profile-generate",
        ),
    ] {
        let compile = format!("gpu-pgo cc clang -fopenmp -O2 {flags} library.c");
        let said = sandbox.run(&format!("{compile} -c")).stderr;
        assert!(said.lines().count() == 1 && said.contains(cause), "{said}");
        let device = sandbox.run(&format!(
            "{compile} -S -emit-llvm --offload-device-only -o -"
        ));
        assert!(device.stdout.contains("__omp_offloading_") && !device.stdout.contains("prof"));
    }
}
