//! Whatever is not about profiles is the compiler's own business.

use crate::Project;

/// A compiler that prints its arguments, each ended by `|`.
const ECHO: &str = "#!/bin/sh\nprintf '%s|' \"$@\"\n";

#[test]
fn arguments_output_status_and_signals_pass_through() {
    let project = Project::new(23);
    project.0.write("echo", ECHO);
    project.run(
        r#"chmod +x echo
        words=(-- --help '' 'a b' $'\xff\n' --counters=x @absent)
        cmp <(gpu-pgo cc ./echo "${words[@]}") <(./echo "${words[@]}")"#,
    );
    let failed = project.attempt("gpu-pgo cc sh -c 'echo out; echo err >&2; exit 42'");
    assert_eq!(
        (failed.status, &*failed.stdout, &*failed.stderr),
        (42, "out\n", "err\n")
    );
    assert_eq!(
        project.attempt("gpu-pgo cc sh -c 'kill -USR1 $$'").status,
        128 + libc::SIGUSR1
    );
    assert_eq!(
        project.attempt("gpu-pgo cc no-such-compiler a.c").status,
        127
    );
}

#[test]
fn a_signal_passes_through_while_the_diagnostics_are_watched() {
    let project = Project::new(23);
    project.0.write(
        "dying",
        "#!/bin/sh\ncase $* in *kernel.hip*) kill -USR1 $$ ;; esac\nexec clang++ \"$@\"\n",
    );
    let outcome = project
        .attempt("chmod +x dying; touch p; gpu-pgo cc ./dying -c kernel.hip -fprofile-use=p");
    assert_eq!(outcome.status, 128 + libc::SIGUSR1);
}

#[test]
fn queries_and_preprocessing_print_what_clang_prints() {
    let project = Project::new(23);
    for command in [
        "--version",
        "$COUNT --version",
        "$COUNT -v",
        "$COUNT -dumpmachine",
        "$COUNT -print-resource-dir",
        "$COUNT $HIP -E kernel.hip",
        "$COUNT $HIP -M kernel.hip",
        "$COUNT $HIP -fsyntax-only kernel.hip",
        "$COUNT -x c++ -E -dM - </dev/null",
        "$COUNT -c absent.cpp",
        "$COUNT -fno-profile-instr-generate -### -c main.cpp",
    ] {
        let [ours, theirs] = ["gpu-pgo-clang++", "clang++"].map(|compiler| {
            let outcome = project.attempt(&format!("{compiler} {command}"));
            (outcome.status, outcome.stdout, outcome.stderr)
        });
        assert_eq!(ours, theirs, "{command}");
    }
    project
        .run("cc $HIP $COUNT -S kernel.hip -o - --offload-device-only | grep __profc_every_fourth");
    project.run("cc $HIP $COUNT -### kernel.hip 2>&1 | grep libgpu_pgo_rt.a; test ! -e a.out");
}

#[test]
fn response_files_as_people_save_them() {
    let project = Project::new(23);
    project.0.write(
        "in ner.rsp",
        "\u{feff}\"-fprofile-instr-\"generate\r\n'kernel'.hip\r\n",
    );
    project
        .0
        .write("outer.rsp", "main.cpp\t@in\\ ner.rsp\r\n-o app");
    project.check("cc $HIP @outer.rsp");
    project.check("cc $HIP @<(echo $COUNT kernel.hip main.cpp -o app)");

    project.0.write("in ner.rsp", "@outer.rsp");
    let outcome = project.attempt("cc @outer.rsp");
    assert_eq!(
        (outcome.status, &*outcome.stderr),
        (
            1,
            "gpu-pgo: error: the response file outer.rsp includes itself\n"
        )
    );
}

#[test]
fn a_command_that_passes_through_twice_is_changed_once() {
    let project = Project::new(23);
    let jobs = project.run("gpu-pgo cc gpu-pgo-clang++ $COUNT -### main.cpp 2>&1");
    assert_eq!(jobs.stdout.matches("libgpu_pgo_rt.a").count(), 1);
}
