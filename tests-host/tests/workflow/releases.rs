//! The oldest and the newest compilers, generic targets, and machines that lack a compiler's tools.

use gpu_pgo_tests_host::Toolchain;
use serde_json::json;

use super::*;

fn bin(llvm: u32) -> String {
    let folder = Toolchain::llvm(llvm).path("TOOLCHAIN_BIN");
    shlex::try_quote(folder.to_str().unwrap())
        .unwrap()
        .into_owned()
}

/// `gpu-pgo` with nothing on `PATH` but the folder `tools`.
const BARE: &str = "ROCM_PATH=none PATH=$PWD/tools $(command -v gpu-pgo)";

#[test]
fn version_9_adds_up_in_a_pool_that_llvm_18_reads() {
    let sandbox = Sandbox::llvm(18);
    sandbox.run(&build_lean(
        "gpu-pgo cc clang++",
        "--offload-arch=gfx90a -fcoverage-mcdc",
    ));
    sandbox.run(
        "gpu-pgo run --pool-size 1 --emulate gfx90a -- sh -c './app launch_work=1 && ./app launch_work=2'
        test $(ls profiles/*.profraw | wc -l) = 2",
    );
    assert_eq!(
        sandbox.counts("profiles/gfx90a.*").of("work"),
        [300, 30, 75, 30]
    );
    let report = report(&sandbox, "app");
    assert_eq!(
        lean_counts(&report),
        json!([{ "gfx90a": 300 }, { "gfx90a": 30 }])
    );
    assert_says(
        &sandbox.run("gpu-pgo doctor --emulate gfx90a app").stdout,
        &["counters of LLVM 18", "llvm-cov (LLVM 18"],
    );
    let ir = sandbox.run(&format!(
        "{HIP} -O0 --offload-arch=gfx90a -nogpuinc -nogpulib -DKERNEL=work --offload-device-only \
           -S -emit-llvm kernel.hip -o - $(gpu-pgo merge | tail -1)"
    ));
    // clang adds one to each weight.
    assert_says(&ir.stdout, &[r#""branch_weights", i32 76, i32 226"#]);
}

/// The host's runtime writes the header, the records, the bitmaps and the values by itself.
#[test]
fn what_each_host_runtime_writes_is_encoded_again_for_its_own_tools() {
    for llvm in [18, 22, 23] {
        let sandbox = Sandbox::llvm(llvm);
        sandbox.write(
            "a.c",
            "int wanted(int a, int b, int c) { return a && (b || c); }
             int (*volatile call)(int, int, int) = wanted;
             int main(void) { return call(0, 0, 0) + call(1, 1, 0) + call(1, 0, 0) - 1; }",
        );
        for flags in [&format!("{COVERAGE} -fcoverage-mcdc"), "-fprofile-generate"] {
            sandbox.run(&format!(
                "clang {flags} a.c; LLVM_PROFILE_FILE=theirs ./a.out"
            ));
            let theirs = std::fs::read(sandbox.path("theirs")).unwrap();
            let (_, profile) = gpu_pgo_profraw::decode(&theirs).next().unwrap().unwrap();
            sandbox.write("ours", profile.encode());
            let [theirs, ours] = ["theirs", "ours"].map(|file| {
                let script = format!(
                    "llvm-profdata show --all-functions --counts {file}
                    llvm-profdata merge --text {file} -o - | grep -A2 'Bitmap Byte' || true"
                );
                sandbox.run(&script).stdout
            });
            assert_eq!(
                theirs.contains("Bitmap Byte Values"),
                flags.contains("mcdc")
            );
            assert_eq!(ours, theirs, "{llvm} {flags}");
        }
    }
}

/// `host18`, `host22` and `host23`, and the profile of one run of each.
fn with_three_versions() -> Sandbox {
    let sandbox = with_host_program();
    for llvm in [18, 22, 23] {
        sandbox.run(&format!(
            "{}/clang {COVERAGE} -Wl,--build-id host.c -o host{llvm}; gpu-pgo run ./host{llvm}",
            bin(llvm)
        ));
    }
    sandbox.run("mkdir tools");
    sandbox
}

#[test]
fn versions_share_a_folder_and_a_report_needs_only_the_newest_tools() {
    let sandbox = with_three_versions();
    let link = |llvm| {
        format!(
            "for tool in profdata cov; do ln -s {}/llvm-$tool tools/llvm-$tool-{llvm}; done",
            bin(llvm)
        )
    };
    let all = format!("{BARE} report host18 host22 host23 --lcov -");
    // Each run takes 8 steps.
    let steps = format!("DA:{},24 ", line_with("host.c", "++steps"));
    assert_says(
        &sandbox.run(&format!("{}; {all}", link(23))).stdout,
        &[&steps],
    );
    assert_fails(
        &sandbox,
        &format!(
            "mkdir old; LLVM_PROFILE_FILE=old/a.profraw ./host18; {BARE} merge --profiles old"
        ),
        &["version 9, which needs LLVM 18", "rocm-llvm-dev", "tried"],
    );
    assert_says(
        &sandbox.attempt(&format!("{BARE} doctor host18")).stdout,
        &["version 11, to which `gpu-pgo report` converts"],
    );
    assert_says(
        &sandbox
            .run(&format!("{}; {}; {all}", link(18), link(22)))
            .stdout,
        &[&steps],
    );

    let merged = sandbox.run("gpu-pgo merge");
    assert_says(
        &merged.stderr,
        &[
            "counters of LLVM 18 cannot be mixed",
            "of LLVM 19 to 22 cannot be mixed",
        ],
    );
    assert_eq!(
        sandbox.counts("default.profdata").of("collatz")[..2],
        [1, 8]
    );
}

#[test]
fn tools_that_would_misread_a_profile_do_not_stand_in() {
    let sandbox = Sandbox::llvm(18);
    sandbox.write("a.c", "int main(int n, char **v) { return n > 1 && v; }");
    sandbox.run(&format!(
        "clang {COVERAGE} -fcoverage-mcdc a.c; gpu-pgo run ./a.out
        mkdir tools; ln -s {}/llvm-{{profdata,cov}} tools",
        bin(23)
    ));
    // A link would lead to the llvm-cov beside its target.
    sandbox.write(
        "tools/llvm-profdata-18",
        format!("#!/bin/sh\nexec {}/llvm-profdata \"$@\"\n", bin(18)),
    );
    sandbox.run("chmod +x tools/llvm-profdata-18");
    assert_fails(
        &sandbox,
        &format!("{BARE} report a.out"),
        &["which needs LLVM 18", "which has no llvm-cov beside it"],
    );
}

/// Such code says 10 also where ROCm 6.2's compiler built it.
#[test]
fn code_compiled_at_run_time_is_reported_and_merged_with_llvm_18() {
    let sandbox = Sandbox::llvm(18);
    let lcov = sandbox.run(&format!(
        r#"tar -xf "$FIXTURES"/released/stored.tar.xz hiprtc
        mkdir tools; ln -s "$TOOLCHAIN_BIN"/llvm-{{profdata,cov}} tools
        {BARE} report --profiles hiprtc --include collatz --lcov -"#
    ));
    assert_says(&lcov.stdout, &["FNDA:100,collatz"]);
    sandbox.run(&format!("{BARE} merge --profiles hiprtc -o sum"));
    assert_eq!(sandbox.counts("gfx90a.sum").0["collatz"], [100]);
}

#[test]
fn generic_code_gets_the_profiles_of_its_own_gpus() {
    let sandbox = Sandbox::new(Toolchain::with("--llvm 22 --rocm 7.2"));
    let targets = "-mcode-object-version=6 --offload-arch=gfx9-4-generic --offload-arch=gfx9-generic --offload-arch=gfx90a";
    sandbox.run(&build_lean("gpu-pgo cc clang++", targets));
    for (gpu, blocks) in [("gfx942", 1), ("gfx950", 2), ("gfx90a", 4)] {
        sandbox.run(&format!(
            "gpu-pgo run --emulate {gpu} -- ./app launch_work={blocks}"
        ));
    }
    let sides =
        |count: u64| json!({ "gfx9-4-generic": 3 * count, "gfx9-generic": 0, "gfx90a": 4 * count });
    assert_eq!(
        lean_counts(&report(&sandbox, "app")),
        json!([sides(100), sides(10)])
    );
    assert_says(
        &sandbox
            .run("gpu-pgo doctor --emulate gfx950 app | grep -e -generic, | sed 's/,.*,/:/'")
            .stdout,
        &[
            "gfx9-4-generic: GPU present",
            "gfx9-generic: no such GPU here",
        ],
    );
    let ir = sandbox.run(&format!(
        "{HIP} -O0 -mcode-object-version=6 --offload-arch=gfx9-4-generic -nogpuinc -nogpulib -DKERNEL=work \
           --offload-device-only -S -emit-llvm kernel.hip -o - $(gpu-pgo merge | tail -1)"
    ));
    assert_says(&ir.stdout, &[r#""branch_weights", i32 76, i32 226"#]);
    let unnamed = "gpu-pgo flags --compile -- clang++ -c kernel.hip -fprofile-use=default.profdata";
    let flags = sandbox.run(unnamed).stdout;
    assert!(
        flags.contains("-Xarch_gfx942") && !flags.contains("generic"),
        "{flags}"
    );
}

#[test]
fn the_triples_of_clang_24() {
    let sandbox = Sandbox::new(Toolchain::with("--llvm 24 --rocm 7.2"));
    sandbox.run(&build_lean(
        "gpu-pgo cc clang++",
        "--offload-arch=gfx942:xnack-",
    ));
    sandbox.run(
        "grep -q amdgpu9.42-amd-amdhsa app; gpu-pgo run --emulate gfx942 -- ./app launch_work=2",
    );
    assert_eq!(
        lean_counts(&report(&sandbox, "app")),
        json!([{ "gfx942": 200 }, { "gfx942": 20 }])
    );
    assert_says(
        &sandbox.run("gpu-pgo doctor --emulate gfx942 app").stdout,
        &["gfx942:xnack-, 1 image: instrumented", "GPU present"],
    );
}

/// The lanes of one wave take every way through a decision at once. The second has a bitmap of 4 bytes.
#[test]
fn lanes_keep_each_others_mcdc_bits_with_clang_18() {
    let sandbox = Sandbox::llvm(18);
    let wide = "15c if ((lane & 1) && (lane & 2) && (lane & 4) && (lane & 8) && (lane & 16))";
    for (mode, level, edit, conditions) in [
        ("fast", "-O0", "", 2),
        ("wave", "-O2", "", 2),
        ("fast", "-O2", wide, 5),
        ("hit", "-O1", wide, 5),
    ] {
        sandbox.run(&build_lean(
            &format!("sed -i '{edit}' kernel.hip; gpu-pgo cc --counters={mode} clang++"),
            &format!("--offload-arch=gfx90a -fcoverage-mcdc {level}"),
        ));
        sandbox.run("gpu-pgo run --clean --emulate gfx90a -- ./app launch_work=1");
        let report = report(&sandbox, "app");
        let decision = on_line(&report, "kernel.hip", "mcdc", 15);
        let all = json!(vec![true; conditions]);
        assert_eq!(decision["conditions"], all, "{mode} {level}");
    }
}

/// A GPU's functions get no times, so its profile is the one that it has without the flag.
#[test]
fn a_temporal_profile_has_the_hosts_order_and_the_gpus_counts() {
    for (llvm, temporal) in [
        (18, "-mllvm -pgo-temporal-instrumentation"),
        (23, "-ftemporal-profile"),
    ] {
        let sandbox = Sandbox::llvm(llvm);
        for mode in ["fast", "wave", "hit"] {
            let [plain, timed] = ["", temporal].map(|flag| {
                let build = build_lean(
                    &format!("gpu-pgo cc --counters={mode} clang++"),
                    &format!("--offload-arch=gfx90a {flag}"),
                );
                sandbox.run(&build.replace(COVERAGE, "-fprofile-generate"));
                sandbox.run(
                    "gpu-pgo run --clean --pool-size 0 --emulate gfx90a -- sh -c './app launch_work=1; ./app launch_work=2'
                    gpu-pgo merge",
                );
                sandbox.counts("gfx90a.default.profdata").of("work").to_vec()
            });
            assert_eq!(timed, plain, "{llvm} {mode}");
            // The branch is taken by 30 lanes, in 2 processes.
            let taken = if mode == "hit" { 2 } else { 30 };
            assert!(timed.contains(&taken), "{llvm} {mode}: {timed:?}");
        }
        let traces = sandbox.run("llvm-profdata show --temporal-profile-traces default.profdata");
        assert_says(&traces.stdout, &["samples=2", "launch_work"]);
    }
}
