//! `gpu-pgo run` deletes and overwrites only what it made.

use super::*;

const STORED: &str = r#"tar -xf "$FIXTURES"/released/stored.tar.xz"#;

/// Each file below `folder` with its contents' checksum, and each folder.
fn contents(sandbox: &Sandbox, folder: &str) -> String {
    let list = r"-type f -exec cksum {} + -o -printf '%p\n'";
    sandbox.run(&format!("find {folder} {list} | sort")).stdout
}

#[test]
fn a_jit_folder_or_file_of_the_users_is_left_alone() {
    for make in [
        "mkdir -p jit/sub; for name in prelude.h options.cfg k.hsaco sub/table; do echo mine > jit/$name; done",
        "mkdir jit; echo mine > jit/compiler.cpp",
        "echo mine > jit",
    ] {
        let sandbox = Sandbox::llvm(23);
        sandbox.run(make);
        let before = contents(&sandbox, "jit");
        for options in ["", "--clean", "--clean --no-jit"] {
            let said = sandbox
                .run(&format!("gpu-pgo run --profiles . {options} -- true"))
                .stderr;
            assert!(!said.contains("code object"), "{said}");
            assert_eq!(contents(&sandbox, "jit"), before, "{make}; {options}");
        }
        assert_eq!(sandbox.run("ls -A").stdout, "jit\n");
    }
    let both = "echo mine | tee jit gpu-pgo-jit; gpu-pgo run --profiles . -- true";
    assert_fails(
        &Sandbox::llvm(23),
        both,
        &["did not make jit or gpu-pgo-jit", "--no-jit"],
    );
}

/// The image of release 0.1 stands for one that a run has saved.
#[test]
fn images_beside_a_users_jit_folder_are_reported_and_cleaned() {
    let sandbox = Sandbox::llvm(23);
    let place = sandbox.run(&format!(
        "{STORED} hiprtc; mv hiprtc/jit/*.hsaco .; rm -r hiprtc/jit/*; echo mine > hiprtc/jit/prelude.h
        gpu-pgo run --profiles hiprtc -- sh -c 'mv *.hsaco $GPU_PGO_SAVE_IMAGES; ls hiprtc/gpu-pgo-jit'"
    ));
    assert_says(&place.stdout, &[".hsaco options.cfg prelude.h"]);
    let report = report(&sandbox, "--profiles hiprtc");
    assert_ne!(
        report["sides"]["gfx90a"]["lines"]["covered"]
            .as_u64()
            .unwrap(),
        0
    );
    let left = sandbox.run("gpu-pgo run --clean --no-jit --profiles hiprtc -- true; find hiprtc");
    assert_eq!(left.stdout, "hiprtc\nhiprtc/jit\nhiprtc/jit/prelude.h\n");
}

/// Release 0.1 moved into any folder of that name.
#[test]
fn a_stored_jit_folder_loses_only_what_is_ours() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(&format!(
        "{STORED} hiprtc; cp -r hiprtc shared; touch shared/jit/{{compiler.cpp,k.hsaco,1752f5/input/notes}}
        for folder in hiprtc shared; do gpu-pgo run --clean --no-jit --profiles $folder -- true; done"
    ));
    assert_eq!(sandbox.run("ls -A hiprtc").stdout, "");
    assert_eq!(
        sandbox.run("cd shared/jit; find * | sort | xargs").stdout,
        "1752f5 1752f5/input 1752f5/input/notes compiler.cpp k.hsaco\n"
    );
}

#[test]
fn other_profiles_are_set_aside_and_count_no_more() {
    let sandbox = with_host_program();
    sandbox.run(&format!(
        "{STORED} v11/pool; mkdir profiles; mv v11/pool profiles/old"
    ));
    for round in ["first", "second"] {
        let said = sandbox.run(&format!(
            "gpu-pgo run --pool-size 0 --profiles profiles/job ./host
            LLVM_PROFILE_FILE=profiles/mine.profraw ./host; cp profiles/mine.profraw {round}
            gpu-pgo run --clean ./host"
        ));
        assert_says(
            &said.stderr,
            &["set aside 1 file", "as profiles/mine.profraw.kept"],
        );
        assert_eq!(
            sandbox
                .counts("$(find profiles -name '*.profraw')")
                .of("main")[0],
            1
        );
    }
    let kept = sandbox.run(
        "cmp first profiles/mine.profraw.kept; cmp second profiles/mine.profraw.kept-2
        find profiles -name '*.profraw*' | wc -l",
    );
    assert_eq!(kept.stdout, "3\n");
}

#[test]
fn a_log_goes_with_its_run_or_with_a_later_clean() {
    let sandbox = with_host_program();
    let outcome = sandbox.run(
        r#"logs() { ls -A profiles | grep -c '\.log$' || true; }
        gpu-pgo run -- ./absent || true; logs
        gpu-pgo run -- sh -c 'kill -KILL $PPID' || true; logs
        gpu-pgo run -- sh -c 'touch -d yesterday profiles/.*.log; gpu-pgo run --clean ./host; test -f $__GPU_PGO_RUN_LOG'
        logs"#,
    );
    assert_eq!(outcome.stdout, "0\n1\n0\n");
    assert_says(
        &outcome.stderr,
        &["other runs are still adding to profiles"],
    );
    assert_eq!(outcome.stderr.matches("profiles in profiles").count(), 1);
}
