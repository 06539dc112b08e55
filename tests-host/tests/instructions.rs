//! Real HIP code on the emulator's instruction interpreter.

use gpu_pgo_tests_host::{Sandbox, Toolchain};

const TOUR: &str = "shuffles votes tiles atomics halves approximations heap clocks ";

fn rocm_7() -> Sandbox {
    Sandbox::new(Toolchain::with("--llvm 22 --rocm 7.2"))
}

/// Builds `program`, whose code must have these instructions: HIP's headers can also do without them.
fn build(sandbox: &Sandbox, source: &str, gpu: &str, flags: &str, instructions: &str) {
    sandbox.run(&format!(
        r#"clang++ -O2 {flags} --offload-arch={gpu} "$FIXTURES/instructions/{source}" -o program
        llvm-objdump --offloading program
        llvm-objdump --disassemble program.*{gpu} > listing
        for name in {instructions}; do grep -q "$name" listing || {{ echo "no $name"; exit 1; }}; done"#
    ));
}

#[test]
fn everyday_intrinsics_give_the_cpus_results() {
    // ROCm 6.3's device `malloc` does not compile for gfx1100 at -O0.
    for (flags, gpu) in [
        ("-O0", "gfx90a"),
        ("-O3 -ffast-math", "gfx90a"),
        ("-O2", "gfx1100"),
    ] {
        let outcome = Sandbox::llvm(23).run(&format!(
            r#"clang++ -x hip {flags} --offload-arch={gpu} "$FIXTURES/instructions/tour.hip" -o tour
            gpu-pgo emulate --gpus {gpu} -- ./tour"#
        ));
        assert_eq!(outcome.stdout, TOUR);
    }
}

#[test]
fn code_for_a_generic_target_runs_on_its_members_alone() {
    let sandbox = rocm_7();
    sandbox.run(
        r#"clang++ -O2 --offload-arch=gfx9-4-generic,gfx11-generic "$FIXTURES/instructions/tour.hip" -o tour"#,
    );
    let on = |gpu| sandbox.attempt(&format!("gpu-pgo emulate --gpus {gpu} -- ./tour"));
    for gpu in ["gfx942", "gfx950", "gfx1100"] {
        let outcome = on(gpu);
        assert_eq!((outcome.status, &*outcome.stdout), (0, TOUR), "{outcome:?}");
    }
    let outsider = on("gfx90a");
    assert!(
        outsider.status != 0 && outsider.stdout.is_empty(),
        "{outsider:?}"
    );
}

/// Returns what the program says of the chip.
fn cdna_features(gpu: &str, flags: &str, instructions: &str) -> Vec<String> {
    let sandbox = rocm_7();
    let common = "v_mfma_i32_16x16x32_i8 v_mfma_f32_16x16x32_fp8_fp8 v_cvt_pk_fp8_f32 \
        v_cvt_pk_bf8_f32 v_cvt_f32_fp8 v_cvt_pk_f32_bf8 XCC_ID";
    build(
        &sandbox,
        "cdna.hip",
        gpu,
        flags,
        &format!("{common} {instructions}"),
    );
    // The compiler starts the kernel with loads for firmware that cannot preload. A trap takes their place.
    sandbox.run(&format!(
        r#"clang++ -O2 --offload-arch={gpu} --offload-device-only -nogpuinc -nogpulib -S \
          -mllvm -amdgpu-kernarg-preload-count=4 "$FIXTURES/instructions/preload.hip" -o preload.s
        sed -i '1,/s_branch/s/s_load.*/s_trap 2/' preload.s
        grep -q s_trap preload.s
        llvm-mc --triple=amdgcn-amd-amdhsa --mcpu={gpu} --filetype=obj preload.s -o preload.o
        ld.lld -shared preload.o -o preload.hsaco"#
    ));
    let outcome = sandbox.run(&format!(
        "gpu-pgo emulate --gpus {gpu} -- ./program \
           matrix_products byte_floats three_way_logic all_of_lds several_dies preloaded_arguments"
    ));
    let lines = outcome.stdout.lines().map(str::to_owned);
    let (passed, said): (Vec<_>, _) = lines.partition(|line| line.starts_with("passed "));
    assert_eq!(passed.len(), 6);
    said
}

#[test]
fn gfx942_has_what_mi300_has() {
    assert_eq!(
        cdna_features("gfx942", "", "v_mfma_f32_16x16x16_f16"),
        ["64 KiB of LDS", "8 dies, 8 compute units"]
    );
}

#[test]
fn gfx950_has_what_mi350_has() {
    let instructions = "v_mfma_f32_16x16x32_f16 v_bitop3_b32 v_bitop3_b16";
    assert_eq!(
        cdna_features("gfx950", "-DOCP_FLOATS", instructions),
        ["160 KiB of LDS", "8 dies, 8 compute units"]
    );
}

#[test]
fn scaled_conversions_agree_with_hips_own_arithmetic() {
    let sandbox = rocm_7();
    let instructions = "v_cvt_scalef32_pk_fp8_f32 v_cvt_scalef32_sr_bf8_f16 \
        v_cvt_scalef32_2xpk16_fp6_f32 v_cvt_scalef32_pk32_f16_bf6 v_cvt_scalef32_pk_bf16_fp4";
    // Debian 12's libgcc has no bf16 arithmetic.
    let flags = "--rtlib=compiler-rt --unwindlib=libgcc";
    build(&sandbox, "scaled_floats.hip", "gfx950", flags, instructions);
    assert_eq!(
        sandbox
            .run("gpu-pgo emulate --gpus gfx950 -- ./program eight_bits six_bits four_bits")
            .stdout,
        "passed eight_bits\npassed six_bits\npassed four_bits\n"
    );
}
