//! The HIP tests of `tests-gpu`, through `run_gpu_tests`, on four emulated GPUs.

use gpu_pgo_testkit::{Sandbox, Toolchain, workspace};

fn every_test_passes(llvm: u32) {
    let output = Toolchain::llvm(llvm)
        .command("gpu-pgo")
        .args(["emulate", "--gpus", "gfx90a,gfx90a,gfx90a,gfx90a", "--"])
        .args([
            "run_gpu_tests",
            "--keep-going",
            "--filter",
            r"\.hip$",
            "tests-gpu",
        ])
        .current_dir(workspace())
        .output()
        .expect("gpu-pgo starts");
    let report = String::from_utf8_lossy(&output.stdout);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}{errors}");
    assert!(report.contains(" 0 failed, 0 unsupported "), "{report}");
}

#[test]
fn clang_23() {
    every_test_passes(23);
}

#[test]
fn clang_22() {
    every_test_passes(22);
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
