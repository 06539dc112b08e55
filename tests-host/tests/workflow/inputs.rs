//! What `report` reads: folders of binaries, several directories of profiles, shards, and what is out of date.

use gpu_pgo_tests_host::Combination;

use super::attribution::count_on;
use super::*;

fn steps(report: &Value) -> Option<u64> {
    count_on(report, "host.c", line_with("host.c", "++steps"))
}

#[test]
fn a_folder_gives_each_binary_once_and_overlapping_directories_each_profile() {
    let sandbox = with_host_program();
    sandbox.run(&format!(
        r#"gpu-pgo run --profiles all/one ./host; gpu-pgo run --profiles all/two ./host
        mkdir -p build/bin build/CMakeFiles empty; mv host build/bin; cd build
        ln bin/host hard; ln -s bin/host soft; ln -s .. loop; ln -s absent broken; cp bin/host copy
        echo 'int other(void) {{ return 0; }}' > other.c; clang {COVERAGE} -c other.c; ar rc other.a other.o
        clang {COVERAGE} -shared other.c -o CMakeFiles/probe.so; clang -shared other.c -o plain.so
        echo '#!/bin/sh' > script; : > nothing; mkfifo pipe"#
    ));
    for (profiles, runs) in [
        ("all/one", 1),
        ("all/one --profiles all/two", 2),
        ("all --profiles ./all/two/", 2),
    ] {
        let outcome = sandbox.run(&format!(
            "gpu-pgo report build build/soft --strict --json - --profiles {profiles}"
        ));
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!(
            (steps(&report), list(&report["files"]).len()),
            (Some(8 * runs), 1),
            "{profiles}"
        );
        assert_eq!(outcome.stderr, "");
    }
    assert_fails(
        &sandbox,
        "gpu-pgo report empty --profiles all",
        &["empty holds no executable"],
    );
    assert_fails(
        &sandbox,
        "gpu-pgo report build --profiles all --profiles absent",
        &["no directory absent"],
    );
}

#[test]
fn strict_allows_no_profile_to_be_left_out() {
    let sandbox = with_host_program();
    sandbox.run(&format!(
        "gpu-pgo run ./host; mkdir cut empty; head -c 200 profiles/*.profraw > cut/a.profraw
        clang {COVERAGE} -Wl,--build-id -DCHANGED host.c -o old; gpu-pgo run --profiles stale ./old"
    ));
    for (directory, cause) in [
        ("cut", "cut short"),
        ("stale", "another build"),
        ("empty", "holds no .profraw"),
    ] {
        let command = format!(
            "gpu-pgo report host --profiles profiles --profiles {directory} --lcov {directory}.info"
        );
        assert_says(&sandbox.run(&command).stderr, &[cause]);
        let error =
            format!("--strict allows no profile to be left out, and the report lacks {directory}");
        assert_fails(
            &sandbox,
            &format!("rm {directory}.info; {command} --strict"),
            &[cause, &error],
        );
        assert!(sandbox.path(&format!("{directory}.info")).exists());
    }
}

#[test]
fn a_source_that_is_newer_than_its_binary_is_named() {
    let sandbox = with_host_program();
    assert_eq!(
        sandbox
            .run("gpu-pgo run ./host 2>/dev/null; gpu-pgo report host")
            .stderr,
        ""
    );
    let note = ["host.c is newer than the build"];
    let touched = sandbox.run("touch -d '1 minute' host.c; gpu-pgo report host --strict");
    assert_says(&touched.stderr, &note);
    assert_says(&touched.stdout, &note);
    // The date of a copy says nothing, but its length may.
    let remapped = r#"gpu-pgo report host --remap "$PWD=$PWD/copy""#;
    assert_eq!(
        sandbox
            .run(&format!("mkdir copy; cp host.c copy; {remapped}"))
            .stderr,
        ""
    );
    assert_says(
        &sandbox
            .run(&format!("head -3 host.c > copy/host.c; {remapped}"))
            .stderr,
        &note,
    );
}

#[test]
fn code_in_a_kpack_archive_is_asked_for_from_the_build_tree() {
    let sandbox = with_app();
    sandbox.run(
        "echo ../.kpack/app.kpack > reference; echo KPAK > app.kpack
        llvm-objcopy --set-section-type .hip_fatbin=8 --add-section .rocm_kpack_ref=reference app packaged",
    );
    let advice = [
        "moved it into a .kpack archive",
        "name the file in the build tree",
        "no threshold is met",
    ];
    assert_fails(
        &sandbox,
        "gpu-pgo report packaged --fail-under-lines 0",
        &advice,
    );
    assert_fails(&sandbox, "gpu-pgo report app.kpack", &["in the build tree"]);
    sandbox.run("gpu-pgo report packaged --side host --fail-under-lines 0");
}

/// Both sources have a kernel of one name and control flow. Each of 100 threads runs its store once.
#[test]
fn moved_shards_keep_the_kernels_that_they_compiled() {
    let (sandbox, gpu) = (Combination::CURRENT.sandbox(), Combination::CURRENT.gpu);
    sandbox.run(&format!(
        r#"cp "$FIXTURES"/opencl/collatz.hip .; mkdir twin; sed 's,n /= 2,n >>= 1,' collatz.hip > twin/collatz.hip
        clang++ "$FIXTURES/opencl/hiprtc.cpp" -lhiprtc -lamdhip64 -o host
        gpu-pgo run --emulate {gpu} --profiles there/one -- ./host collatz.hip
        gpu-pgo run --emulate {gpu} --profiles there/two -- sh -c './host collatz.hip && cd twin && ../host collatz.hip'
        mv there profiles; rm -r profiles/one/jit/*/"#
    ));
    let text = std::fs::read_to_string(sandbox.path("collatz.hip")).unwrap();
    let store = text
        .lines()
        .position(|line| line.contains("steps[threadIdx.x] ="))
        .unwrap() as u64
        + 1;
    let report = report(&sandbox, "--strict");
    let by_source = list(&report["files"]).iter().map(|file| {
        let path = file["path"].as_str().unwrap();
        (
            std::fs::read_to_string(path).unwrap() == text,
            count_on(&report, path, store),
        )
    });
    let mut by_source = Vec::from_iter(by_source);
    by_source.sort();
    assert_eq!(by_source, [(false, Some(100)), (true, Some(200))]);
    let left = sandbox.run("gpu-pgo run --clean -- true; find profiles -name '*.hsaco'");
    assert_eq!(left.stdout, "");
}
