//! Each mistake gets its cause and its fix.

use super::*;

#[test]
fn no_profiles() {
    let sandbox = with_host_program();
    for command in ["gpu-pgo merge", "gpu-pgo report host"] {
        assert_fails(
            &sandbox,
            &format!("rm -rf profiles; {command}"),
            &["no directory profiles", "gpu-pgo run"],
        );
        assert_fails(
            &sandbox,
            &format!("mkdir profiles; {command}"),
            &["holds no .profraw file", "gpu-pgo doctor"],
        );
        let cut = format!("gpu-pgo run ./host; truncate -s 200 profiles/*.profraw; {command}");
        assert_fails(
            &sandbox,
            &cut,
            &["cut short", "no usable profile", "run the program again"],
        );
    }
    assert_fails(
        &sandbox,
        "gpu-pgo run --profiles 100%p ./host",
        &["would read the %"],
    );
}

#[test]
fn profiles_of_another_build() {
    let sandbox = with_host_program();
    for link in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let build = format!("clang {COVERAGE} {link} host.c -o host");
        sandbox.run(&format!(
            "{build}; gpu-pgo run --clean ./host; {build} -DCHANGED"
        ));
        assert_fails(
            &sandbox,
            "gpu-pgo report host",
            &["another build", "gpu-pgo run --clean"],
        );
        let mixed = sandbox.run("gpu-pgo run ./host; gpu-pgo report host --lcov -");
        assert_says(
            &mixed.stderr,
            &["skipped 1 file", "another build than host"],
        );
        assert_says(&mixed.stdout, &["FNDA:1,collatz FNDA:1,main"]);
    }
    let ir_level =
        "clang -fprofile-generate host.c -o ir; gpu-pgo run --clean ./ir; gpu-pgo report";
    assert_fails(
        &sandbox,
        &format!("{ir_level} host"),
        &["with -fprofile-generate counters"],
    );
    assert_fails(
        &sandbox,
        &format!("{ir_level} ir"),
        &["ir has no coverage mapping", "-fcoverage-mapping"],
    );
}

#[test]
fn a_test_is_no_other_build_of_the_library_it_tests() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("shared.h", "inline int one() { return 1; }\n");
    sandbox.write(
        "lib.cpp",
        "#include \"shared.h\"\nint two() { return one() + one(); }\nint unused() { return 3; }\n",
    );
    sandbox.write(
        "test.cpp",
        "#include \"shared.h\"\nint two();\nint main() { return two() - 2 * one(); }\n",
    );
    sandbox.run(&format!(
        "clang++ {COVERAGE} -Wl,--build-id -fPIC -fvisibility-inlines-hidden -shared lib.cpp -Wl,-Bsymbolic -o lib.so
        clang++ {COVERAGE} -Wl,--build-id test.cpp ./lib.so -o test; gpu-pgo run ./test"
    ));
    let library = sandbox.run("gpu-pgo report lib.so --lcov -");
    assert_eq!(library.stderr, "");
    assert_says(&library.stdout, &["FNDA:2,_Z3onev"]);
    assert_says(
        &sandbox.run("gpu-pgo report lib.so test --lcov -").stdout,
        &["FNDA:3,_Z3onev"],
    );
}

#[test]
fn the_wrong_llvm_profdata() {
    let sandbox = with_host_program();
    let old = gpu_pgo_tests_host::Toolchain::llvm(22).path("TOOLCHAIN_BIN");
    let old = shlex::try_quote(old.to_str().unwrap()).unwrap();
    sandbox.run(&format!(
        "gpu-pgo run ./host; mkdir old; ln -s {old}/llvm-profdata old"
    ));
    let cause = "(LLVM 22";
    let need = "cannot read raw profile version 11, which needs LLVM 23";
    assert_fails(
        &sandbox,
        "gpu-pgo merge --llvm-bin old",
        &[cause, need, "point --llvm-bin"],
    );
    assert_fails(
        &sandbox,
        "LLVM_PROFDATA=old/llvm-profdata gpu-pgo report host",
        &[cause, need, "point LLVM_PROFDATA"],
    );
    assert_fails(
        &sandbox,
        "PATH=old $(command -v gpu-pgo) merge",
        &["found no llvm-profdata", "old/llvm-profdata (LLVM 22"],
    );
    assert_says(
        &sandbox.run("PATH=old:$PATH gpu-pgo report host").stderr,
        &[need, "; using /"],
    );
}

#[test]
fn files_that_are_no_binaries() {
    let sandbox = with_app();
    for (make, cause) in [
        ("true", "cannot read bad: No such file"),
        (
            "echo text > bad",
            "not an executable, shared library or code object",
        ),
        (
            ": > bad",
            "not an executable, shared library or code object",
        ),
        ("ar rc bad app", "is a static library; name the program"),
        ("head -c 5000 app > bad", "cut off"),
        (
            "llvm-objcopy -O binary -j .hip_fatbin app all; head -c 5000 all > bad",
            "amdhsa--gfx90a is cut off",
        ),
        ("mkfifo bad", "not a regular file"),
    ] {
        assert_fails(
            &sandbox,
            &format!("rm -f bad; {make}; gpu-pgo report bad"),
            &[cause],
        );
    }
    assert_fails(
        &sandbox,
        "gpu-pgo report app --show absent.hip",
        &["no file absent.hip; it has main.hip"],
    );
    assert_fails(
        &sandbox,
        "gpu-pgo report app --side gfx942",
        &["code for host, gfx1100, gfx90a"],
    );
    assert_fails(
        &sandbox,
        "gpu-pgo report app --exclude .",
        &["no source file is left"],
    );
}
