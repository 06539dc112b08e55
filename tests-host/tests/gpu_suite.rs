//! The HIP tests of `tests-gpu`, through `run_gpu_tests`, on four emulated GPUs.

use gpu_pgo_tests_host::{Combination, Sandbox, Toolchain, workspace};

const ALL: &str = r"\.hip$";

fn every_test_passes(Combination { options, gpu }: Combination, filter: &str) {
    let output = Toolchain::with(options)
        .command("gpu-pgo")
        .args(["emulate", "--gpus", &[gpu; 4].join(","), "--"])
        .args(["run_gpu_tests", "-j2", "--keep-going"])
        .args(["--filter", filter, "tests-gpu"])
        .current_dir(workspace())
        .output()
        .expect("gpu-pgo starts");
    let report = String::from_utf8_lossy(&output.stdout);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}{errors}");
    assert!(report.contains(" 0 failed, 0 unsupported "), "{report}");
}

#[test]
fn current() {
    every_test_passes(Combination::CURRENT, ALL);
}

#[test]
fn old_and_with_overflow_checks() {
    let options = format!("{} --checked", Combination::OLD.options).leak();
    every_test_passes(Combination::new(options, Combination::OLD.gpu), ALL);
}

/// Neither of the two above has a compiler with these features, so their RUN lines would never run.
#[test]
fn uniform_counters_and_profile_shadows() {
    let newer = Combination::new("--llvm 23", "gfx90a");
    let sandbox = newer.sandbox();
    sandbox.write(
        "features.hip",
        "// REQUIRES: uniform-counters, profile-shadows\n// RUN: true",
    );
    let report = sandbox.run("run_gpu_tests .").stdout;
    assert!(report.contains("1 passed"), "{report}");
    every_test_passes(
        newer,
        r"(counter-correctness|dedup-passes|uninstrumented-kernel)\.hip$",
    );
}

#[test]
#[ignore = "`cargo xtask matrix` runs it"]
fn chosen() {
    every_test_passes(Combination::chosen(), ALL);
}

#[test]
fn the_runner_finds_gpus_under_a_rocm_with_its_own_c_library() {
    for rocm in ["6.4", "7.2"] {
        let sandbox = Sandbox::new(Toolchain::with(&format!("--llvm 22 --rocm {rocm}")));
        let report = sandbox.run(
            "echo '// RUN: true' > any.hip; gpu-pgo emulate --gpus gfx942,gfx1100 -- run_gpu_tests .",
        );
        let found = "# AMD GPUs: gfx942 gfx1100\n";
        assert!(report.stdout.contains(found), "{rocm}: {report:?}");
    }
}

#[test]
fn the_runner_sees_the_gpus_that_hip_exposes() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write(
        "any.hip",
        "// REQUIRES: hip, amdgpu, clang-23\n// RUN: echo for %amdgpu_arch.",
    );
    sandbox.write("two.hip", "// REQUIRES: multi-device, gfx90a\n// RUN: true");
    for (mask, architectures, summary) in [
        ("", "gfx90a,gfx1100", "2 passed, 0 failed, 0 unsupported"),
        (
            "HIP_VISIBLE_DEVICES=2",
            "gfx1100",
            "1 passed, 0 failed, 1 unsupported",
        ),
        (
            "ROCR_VISIBLE_DEVICES=0",
            "gfx90a",
            "1 passed, 0 failed, 1 unsupported",
        ),
    ] {
        let gpus = "gfx90a:sramecc+:xnack-,gfx90a,gfx1100";
        let report = sandbox
            .run(&format!(
                "{mask} gpu-pgo emulate --gpus {gpus} -- run_gpu_tests -v ."
            ))
            .stdout;
        assert!(
            report.contains(&format!("# | for {architectures}.")),
            "{report}"
        );
        assert!(report.contains(summary), "{report}");
    }
    let report = sandbox
        .run("ROCR_VISIBLE_DEVICES=-1 run_gpu_tests .")
        .stdout;
    assert!(
        report.contains("0 passed, 0 failed, 2 unsupported"),
        "{report}"
    );
}

/// Both runtimes in one library. They count `COUNT` GPUs with the status `STATUS`, and then do `THEN`.
const FAILING_RUNTIME: &str = "
int hipGetDeviceCount(int *count) { *count = COUNT; return STATUS; }
int hipGetDevicePropertiesR0600(void) { THEN; }
int cuInit(void) { return STATUS; }
int cuDeviceGetCount(int *count) { *count = COUNT; return 0; }
int cuDeviceGetAttribute(void) { THEN; }
";

#[test]
fn a_test_is_unsupported_only_where_there_is_no_gpu() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("runtime.c", FAILING_RUNTIME);
    for feature in ["hip", "gfx90a", "cuda", "windows"] {
        let test = format!("// REQUIRES: {feature}\n// RUN: true");
        sandbox.write(&format!("{feature}.hip"), test);
    }
    let all_gpus = ["cuda", "gfx90a", "hip"];
    // The emulator brings the device file of AMD's driver.
    let amd_driver = "gpu-pgo emulate -- run_gpu_tests --filter-out cuda";
    for (runner, count, status, then, failures) in [
        ("run_gpu_tests", 1, 0, "return 1", &all_gpus[..]),
        ("run_gpu_tests", 1, 0, "__builtin_trap()", &all_gpus),
        ("run_gpu_tests", 0, 100, "return 1", &[]),
        (amd_driver, 0, 999, "return 1", &["gfx90a", "hip"]),
        (amd_driver, 0, 100, "return 1", &[]),
    ] {
        let outcome = sandbox.attempt(&format!(
            "clang -shared -fPIC -DCOUNT={count} -DSTATUS={status} '-DTHEN={then}' runtime.c -o libamdhip64.so
             cp libamdhip64.so libcuda.so.1; ulimit -c 0
             {runner} --hip-lib-path . *.hip"
        ));
        let failed = (outcome.stdout.lines())
            .filter_map(|line| line.strip_prefix("FAIL: ")?.strip_suffix(".hip"));
        assert_eq!(Vec::from_iter(failed), failures, "{outcome:?}");
        assert_eq!(outcome.status, i32::from(!failures.is_empty()));
        assert!(outcome.stdout.contains("UNSUPPORTED: windows.hip"));
    }
}
