//! The README's first command, which checks its own counts against the CPU's.

use gpu_pgo_tests_host::{Outcome, Sandbox, Toolchain, workspace};

#[track_caller]
fn assert_shows_the_counts(outcome: &Outcome) {
    let shown = &outcome.stdout;
    assert_eq!(outcome.status, 0, "{shown}{}", outcome.stderr);
    // 871 takes 178 steps, and 24 of the 1024 threads have no number.
    assert!(shown.contains("871 takes the most steps: 178"), "{shown}");
    assert!(shown.contains("|     24|    return;"), "{shown}");
    assert!(
        shown.ends_with("equal those worked out on the CPU.\n"),
        "{shown}"
    );
}

#[test]
fn the_demo_shows_the_kernels_line_counts() {
    let root = shlex::try_quote(workspace().to_str().unwrap()).unwrap();
    for options in ["", "--llvm 22 --rocm 7.2"] {
        let demo = format!("unset CPATH; cd {root}; cargo xtask demo {options}");
        assert_shows_the_counts(&Sandbox::new(Toolchain::with(options)).attempt(&demo));
    }
}

/// A copy of xtask, with a cache that lacks LLVM 23 and ROCm 7.2, and with package tools that know
/// of nothing but clang 19 and ROCm 8.
const DEBIAN_HAS_MOVED_ON: &str = r#"
mkdir -p cache mocks target/debug
built=$(dirname "$(command -v gpu-pgo)")
cp "$built/xtask" target/debug; ln -s "$built/gpu-pgo" target/debug
ln -s "$HIP_INCLUDE_PATH"/../../* cache; rm -f cache/{apt,llvm-23,rocm-7.2}
mock() { printf '#!/bin/sh\n%s\n' "$2" > "mocks/$1"; chmod +x "mocks/$1"; }
mock micromamba 'exit 1'
mock apt-get 'echo file:/nowhere/debian'
mock apt-cache 'case $* in
  *clang-19) echo "clang-19 | 1:19.1.7-3 | Packages" ;;
  *hipcc) echo "hipcc | 8.0.0-1 | Packages" ;;
  *libamdhip64-dev) echo "libamdhip64-dev | 8.0.0-1 | Packages" ;; esac'
export GPU_PGO_TOOLCHAINS=cache PATH="$PWD/mocks:$PATH"
"#;

/// Runs that xtask, with the folders `also_missing` gone from its cache too.
fn after_debian_has_moved_on(also_missing: &str, arguments: &str) -> Outcome {
    let sandbox = Sandbox::new(Toolchain::with("--llvm 19 --rocm 6.3"));
    sandbox.attempt(&format!(
        "{DEBIAN_HAS_MOVED_ON} (cd cache; rm -f {also_missing}); target/debug/xtask {arguments}"
    ))
}

#[test]
fn the_demo_falls_back_to_the_systems_clang() {
    let outcome = after_debian_has_moved_on("", "demo");
    assert_shows_the_counts(&outcome);
    let note = "the package clang-23 in release 23. Taking the system's clang 19.";
    assert!(outcome.stderr.contains(note), "{outcome:?}");
}

#[test]
fn newer_headers_are_not_mixed_with_older_libraries() {
    let outcome = after_debian_has_moved_on("hip-headers rocm-6.3", "env --llvm 19");
    assert!(outcome.stderr.contains("Taking ROCm 7.2."), "{outcome:?}");
}

#[test]
fn a_package_that_was_asked_for_and_is_gone_is_named() {
    for (also_missing, arguments, cause) in [
        (
            "hip-headers rocm-6.3",
            "env --llvm 19 --rocm 6.3",
            "the package libamdhip64-dev in release 6.4; system has 8.0.0-1",
        ),
        (
            "hipcc-sid",
            "env --llvm 19 --no-commands --hipcc",
            "the package hipcc in release 7; system has 8.0.0-1",
        ),
        ("", "demo --llvm 23", "the package clang-23 in release 23"),
        (
            "",
            "env --llvm 19 --rocm 7.2",
            "the package libamdhip64-dev in release 7.2; system has 8.0.0-1",
        ),
    ] {
        let outcome = after_debian_has_moved_on(also_missing, arguments);
        let last = outcome.stderr.lines().last().unwrap_or_default();
        assert!(outcome.status == 1 && last.contains(cause), "{outcome:?}");
    }
}
