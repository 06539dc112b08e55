//! The guest rule on the emulator, when HSA or HIP fails and when an image's tables are damaged.

use gpu_pgo_tests_host::Sandbox;
use std::collections::BTreeSet;

const PROGRAM_STATUS: i32 = 7;

fn build(llvm: u32) -> Sandbox {
    let sandbox = Sandbox::llvm(llvm);
    sandbox.run(
        "hip='clang++ -x hip --offload-arch=gfx90a -O1'
         module=\"--offload-device-only -nogpuinc -nogpulib $FIXTURES/runtime/module.hip\"
         gpu-pgo cc $hip -fprofile-instr-generate $FIXTURES/runtime/faulty.hip -o faulty
         gpu-pgo cc $hip -fprofile-instr-generate $module -o module.co
         $hip $module -o plain.co",
    );
    sandbox
}

fn injected(stderr: &str) -> BTreeSet<String> {
    let names = stderr
        .lines()
        .filter_map(|line| line.strip_prefix("injected "));
    names.map(str::to_owned).collect()
}

#[test]
fn any_call_may_fail() {
    let sandbox = build(23);
    let mut functions = BTreeSet::new();
    for (pass, kernels) in [("both", &["linked", "loaded"][..]), ("shadow", &["linked"])] {
        let outcome = sandbox.run(&format!(
            "GPU_PGO_PASS={pass} LLVM_PROFILE_VERBOSE=1 gpu-pgo emulate -- ./faulty in-turn"
        ));
        let rounds: u64 = outcome.stdout.trim().parse().unwrap();
        assert!(
            rounds > 20 && !outcome.stderr.contains("internal error"),
            "{}",
            outcome.stderr
        );
        let counts = sandbox.counts("gfx*");
        for kernel in kernels {
            assert_eq!(counts.of(kernel), [64 * rounds], "{pass}");
        }
        functions.extend(injected(&outcome.stderr));
    }
    // Only the exit uses this one.
    functions.insert("hipMemcpy".into());
    assert_eq!(functions.len(), 19, "{functions:?}");

    // At exit there is no later drain: either the counts are there, or a line says why not.
    for function in functions {
        let pass = if function.starts_with("hip") {
            "shadow"
        } else {
            "both"
        };
        let run = format!(
            "GPU_PGO_PASS={pass} LLVM_PROFILE_VERBOSE=1 FAIL={function} gpu-pgo emulate -- ./faulty once"
        );
        let outcome = sandbox.attempt(&run);
        assert_eq!(
            (outcome.status, &*outcome.stdout),
            (PROGRAM_STATUS, ""),
            "{run}"
        );
        assert!(injected(&outcome.stderr).contains(&function), "{run}");
        if sandbox.attempt("ls gfx*").status == 0 {
            assert_eq!(sandbox.counts("gfx*").of("linked"), [64], "{run}");
        } else {
            let mut warnings = outcome
                .stderr
                .lines()
                .filter(|line| line.contains("Warning: gpu-pgo:"));
            assert!(
                warnings.any(|line| line.contains(&function)),
                "{run}\n{}",
                outcome.stderr
            );
        }
    }
}

#[test]
fn many_images_are_copied_together_or_else_one_by_one() {
    const IMAGES: u64 = 48;
    let launches = IMAGES * (IMAGES + 1) / 2;
    let sandbox = build(23);
    // Returns how many copies were made together, and how many alone.
    let collect = |variables: &str, argument: &str, launches: u64| {
        let run = format!("{variables} gpu-pgo emulate -- ./faulty many {argument}");
        let outcome = sandbox.run(&run);
        assert!(!outcome.stderr.contains("Warning"), "{outcome:?}");
        assert_eq!(
            sandbox.counts("gfx*").of("loaded"),
            [64 * launches],
            "{run}"
        );
        let copies = outcome.stdout.split_whitespace();
        let copies = Vec::from_iter(copies.map(|count| count.parse::<u64>().unwrap()));
        (copies[0], copies[1])
    };
    // The last batch has the few that ROCm's own executables pushed out of the others.
    let (together, alone) = collect("", "", launches);
    // Each batch starts with one copy alone, which empties the GPU's cache.
    let batches = (together + alone).saturating_sub(IMAGES);
    assert!(
        together >= 40 && (3..=4).contains(&batches),
        "{together} {alone}"
    );

    for function in ["lock", "unlock", "async_copy"] {
        let (_, alone) = collect(&format!("FAIL=hsa_amd_memory_{function}"), "", launches);
        assert_eq!(alone, IMAGES + batches, "{function}");
    }
    assert!(collect("FAIL_COPY=20", "", launches).1 >= 16);
    let (tried, alone) = collect("NEVER_COPY=1", "", launches);
    assert!(tried <= 16 && alone == IMAGES + 1, "{tried} {alone}");
    collect("", "racing", launches + 1);
}

#[test]
fn a_bad_image_is_named_and_the_others_are_written() {
    let cases = [
        ("table 3 8", "bounds of its counters"),
        ("table 5 0x7fffffffffffffff", "bounds of its records"),
        ("table 0 0", "bounds of its names"),
        ("table 8 0", "bounds of its version word"),
        ("table 8 future", "version 12 is not supported"),
        ("extension 0 8", "impossible size"),
        ("extension 2 0xffffffffffffffff", "bounds of its bitmaps"),
        ("records 2 0x100000", "points outside the counters"),
    ];
    for (llvm, cases) in [(23, &cases[..]), (22, &cases[..2])] {
        let sandbox = build(llvm);
        for (damage, reason) in cases {
            let outcome = sandbox.attempt(&format!("gpu-pgo emulate -- ./faulty poke {damage}"));
            let lines = Vec::from_iter(outcome.stderr.lines());
            assert_eq!(
                (outcome.status, lines.len()),
                (PROGRAM_STATUS, 1),
                "{damage}: {lines:?}"
            );
            assert!(
                lines[0].contains("skipping the gfx90a image ") && lines[0].contains(reason),
                "{lines:?}"
            );
            let counts = sandbox.counts("gfx*");
            assert_eq!((counts.0.len(), counts.of("linked")), (1, &[64][..]));
        }
    }
}
