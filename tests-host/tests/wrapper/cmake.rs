//! The CMake module, and the project in `examples/cmake`.

use gpu_pgo_tests_host::{Sandbox, workspace};

use crate::Project;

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

/// The library is reached through an alias, a generator expression and a static library's private
/// dependency, by targets that come later and in another folder.
#[test]
fn a_header_only_library_is_counted_in_all_that_uses_it() {
    let project = Project::new(23);
    project.0.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)
        project(headers LANGUAGES CXX)
        find_package(GpuPgo REQUIRED)
        add_library(headers INTERFACE)
        add_library(lib::headers ALIAS headers)
        gpu_pgo_target(headers COVERAGE COUNTERS wave)
        install(TARGETS headers EXPORT package)
        install(EXPORT package DESTINATION .)
        add_subdirectory(tests)",
    );
    project.0.write(
        "tests/CMakeLists.txt",
        "add_library(kernel STATIC ../kernel.hip)
        set_source_files_properties(../kernel.hip PROPERTIES LANGUAGE CXX)
        target_compile_options(kernel PRIVATE -xhip -nogpuinc --offload-arch=gfx90a -O2)
        target_link_libraries(kernel PRIVATE $<BUILD_INTERFACE:lib::headers> amdhip64)
        add_executable(app ../main.cpp)
        target_link_libraries(app kernel)
        add_library(unrelated OBJECT ../main.cpp)",
    );
    project.check(
        r#"gpu-pgo unpack prefix
        CXX=clang++ cmake -B build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/prefix"
        cmake --build build; cmake --install build --prefix installed; cp build/tests/app ."#,
    );
    project.run("grep -q counters=wave app; gpu-pgo report app --profiles out --side gfx90a --show helper.hip");
    let elsewhere = project
        .run("ninja -C build -t commands unrelated; cat installed/*.cmake")
        .stdout;
    assert!(
        !elsewhere.contains("gpu-pgo cc") && !elsewhere.contains("-fprofile"),
        "{elsewhere}"
    );
}
