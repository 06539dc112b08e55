//! `gpu-pgo doctor`.

use super::*;

#[test]
fn without_a_binary_it_builds_runs_and_checks_a_kernel() {
    let findings = Sandbox::llvm(23)
        .run("gpu-pgo doctor --emulate gfx90a,gfx90a")
        .stdout;
    // Twice 2,048 lanes, an eighth of them, and one and a half steps for each.
    let counts = "counts are exact: 4096, 512, 6144";
    assert_says(
        &findings,
        &[
            "is clang 23",
            "llvm-cov (LLVM 23",
            "ran it on 2 emulated GPUs",
            counts,
            "No problem found",
        ],
    );
}

#[test]
fn a_healthy_binary() {
    let script = "HIP_VISIBLE_DEVICES=1 LLVM_PROFILE_FILE=out/%m.profraw gpu-pgo doctor --emulate gfx1100,gfx90a app";
    assert_says(
        &with_app().run(script).stdout,
        &[
            "libamdhip64.so.6, linked",
            "libhsa-runtime64.so.1, linked",
            "GPU 0: gfx1100, hidden by HIP_VISIBLE_DEVICES",
            "gfx1100, 2 images: instrumented",
            "fast counters, not sampled, with a coverage mapping, no such GPU here",
            "with a coverage mapping, GPU present",
            "the runtime is linked",
            "/out/%m.profraw (from LLVM_PROFILE_FILE",
            "No problem found",
        ],
    );
}

#[test]
fn each_reason_for_getting_nothing() {
    let sandbox = with_app();
    let doctor = "gpu-pgo doctor --emulate gfx90a";
    assert_fails(
        &sandbox,
        &format!("ROCR_VISIBLE_DEVICES=5 {doctor} app"),
        &["every GPU is hidden", "correct ROCR_VISIBLE_DEVICES"],
    );
    assert_fails(
        &sandbox,
        &format!("LLVM_PROFILE_FILE=app/x.profraw {doctor} app"),
        &["cannot write to"],
    );
    assert_fails(
        &sandbox,
        &format!("{doctor} --compiler true"),
        &["is not clang"],
    );

    sandbox.write(
        "k.hip",
        "#include <hip/hip_runtime.h>\n__global__ void k(int *p) { *p = 1; }\nint main() {}\n",
    );
    sandbox.run("clang++ -x hip --offload-arch=gfx90a k.hip -o plain");
    assert_fails(
        &sandbox,
        &format!("{doctor} plain"),
        &[
            "1 image: not instrumented",
            "the runtime is not linked",
            "2 problems found",
        ],
    );
    sandbox.run("gpu-pgo cc --sample=8 clang++ -x hip --offload-arch=gfx1100 -fprofile-generate=elsewhere k.hip -o sampled");
    assert_fails(
        &sandbox,
        &format!("{doctor} sampled"),
        &[
            "sampled in 1 block of 8",
            "add --offload-arch=gfx90a",
            "/elsewhere/default_%m.profraw (set when the binary was built",
        ],
    );
}
