//! The project in `examples/cmake`.

use gpu_pgo_tests_host::{Sandbox, workspace};

/// Builds the example with these options of `cmake`, runs its test, and checks the kernel's counts.
#[track_caller]
pub fn check_example(sandbox: &Sandbox, set_up: &str, options: &str) {
    sandbox.run(&format!(
        "cp -r '{}/examples/cmake' example; {set_up}
         CXX=clang++ HIPCXX=clang++ cmake -S example -B build -DCMAKE_HIP_ARCHITECTURES=gfx90a {options}
         cmake --build build
         LLVM_PROFILE_FILE=\"$PWD/out/%m.profraw\" gpu-pgo emulate -- ctest --test-dir build --output-on-failure",
        workspace().display()
    ));
    let (mut steps, mut halvings) = (0, 0);
    for mut value in 1..=100u64 {
        while value != 1 {
            steps += 1;
            halvings += u64::from(value % 2 == 0);
            value = if value % 2 == 0 {
                value / 2
            } else {
                3 * value + 1
            };
        }
    }
    // Two blocks of 64 threads, of which 28 have no work.
    assert_eq!(
        sandbox.counts("out/gfx90a.*").of("count_steps"),
        [128, 28, steps, halvings]
    );
}

#[test]
fn the_module_with_ninja_and_ccache() {
    check_example(
        &Sandbox::llvm(23),
        "gpu-pgo unpack prefix; export CCACHE_DIR=\"$PWD/ccache\"",
        "-G Ninja -DCOVERAGE=ON -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" -DCMAKE_HIP_COMPILER_LAUNCHER=ccache",
    );
}

#[test]
fn launchers_alone_with_make() {
    check_example(
        &Sandbox::llvm(22),
        // CMake before 4.1 has no linker launcher for HIP, so the library links as C++.
        "echo 'set_target_properties(collatz PROPERTIES LINKER_LANGUAGE CXX)' >>example/CMakeLists.txt",
        "-G 'Unix Makefiles' '-DCMAKE_HIP_COMPILER_LAUNCHER=gpu-pgo;cc' '-DCMAKE_CXX_LINKER_LAUNCHER=gpu-pgo;cc' \
         -DCMAKE_HIP_FLAGS=-fprofile-instr-generate -DCMAKE_SHARED_LINKER_FLAGS=-fprofile-instr-generate",
    );
}
