//! Real HIP code on the emulator's instruction interpreter.

use gpu_pgo_testkit::Sandbox;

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
        assert_eq!(
            outcome.stdout,
            "shuffles votes tiles atomics halves approximations heap clocks "
        );
    }
}
