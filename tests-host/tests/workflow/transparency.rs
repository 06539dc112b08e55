//! A command runs under `run`, `emulate` and `cc` as it does under `env`.

use serde_json::json;

use super::*;

#[test]
fn a_command_inherits_the_signals_and_descriptors_that_env_would_give_it() {
    let sandbox = Sandbox::llvm(23);
    sandbox.run(r#"gcc -static "$FIXTURES"/workflow/inherited.c -o probe"#);
    let mut different = std::collections::BTreeSet::new();
    for start in [
        "env --default-signal",
        "env --ignore-signal=CHLD,PIPE",
        "env --ignore-signal=INT,HUP,ALRM --block-signal=TERM,CHLD,USR1",
        "<&- >&- 2>&- 7</dev/null env",
    ] {
        let seen_under = |wrapper: &str| {
            let script =
                format!("rm -f seen; {start} {wrapper} ./probe || echo status $?; cat seen");
            sandbox.run(&script).stdout
        };
        let expected = seen_under("");
        assert_says(&expected, &["status 3", "Blk", "Ign"]);
        for wrapper in [
            "gpu-pgo run --",
            "gpu-pgo run --emulate gfx90a --profiles 'a b' --",
            "gpu-pgo emulate --",
            "GPU_PGO_CACHE='a cache' gpu-pgo emulate --",
            "gpu-pgo cc",
        ] {
            assert_eq!(seen_under(wrapper), expected, "{start} {wrapper}");
        }
        assert!(different.insert(expected), "{start} changes nothing");
    }
}

#[test]
fn a_command_can_take_a_signal_that_it_was_started_with_ignored_or_blocked() {
    let sandbox = Sandbox::llvm(23);
    for start in ["--ignore-signal=INT", "--block-signal=INT"] {
        let outcome = sandbox.attempt(&format!(
            "env {start} gpu-pgo run -- env --default-signal=INT sh -c 'kill -INT $PPID; exec sleep 20'"
        ));
        assert_says(&outcome.stderr, &["ended with SIGINT"]);
    }
}

#[test]
fn a_command_does_not_outlive_a_run_that_is_killed() {
    let script = r#"(gpu-pgo run -- sh -c 'trap "echo told; exit" TERM; kill -KILL $PPID
        for i in $(seq 200); do sleep 0.1; done' || true) | cat"#;
    assert_eq!(Sandbox::llvm(23).run(script).stdout, "told\n");
}

#[test]
fn sanitizers_work_with_their_users_options() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write(
        "overflow.c",
        "#include <stdlib.h>
         int main(int argc, char **argv) { volatile char *p = malloc(2); p[argc] = 0; free((void *)p); }",
    );
    let shared =
        "-shared-libsan -Wl,-rpath,$(dirname $(clang -print-file-name=libclang_rt.asan-x86_64.so))";
    for build in [
        "gcc -fsanitize=address".to_owned(),
        format!("clang -fsanitize=address {shared}"),
    ] {
        sandbox.run(&format!("{build} overflow.c -o checked"));
        for (command, status) in [
            ("gpu-pgo run -- ./checked", 0),
            ("gpu-pgo emulate -- ./checked", 0),
            (
                "ASAN_OPTIONS=exitcode=42:symbolize=0 gpu-pgo run -- ./checked over",
                42,
            ),
            // As CTest's ENVIRONMENT property does.
            (
                "gpu-pgo run -- env ASAN_OPTIONS=exitcode=43:symbolize=0 ./checked over",
                43,
            ),
            ("gpu-pgo run -- env ASAN_OPTIONS=symbolize=0 ./checked", 0),
        ] {
            let outcome = sandbox.attempt(command);
            assert_eq!(outcome.status, status, "{build}: {command}\n{outcome:#?}");
            assert_eq!(outcome.stderr.contains("heap-buffer-overflow"), status != 0);
        }
    }
    for build in [
        "clang -fsanitize=address",
        "clang -fsanitize=memory",
        "gpu-pgo cc clang -fsanitize=memory -fprofile-instr-generate",
        "clang -fsanitize=thread",
        "gcc -fsanitize=thread",
        "gcc -fsanitize=leak",
    ] {
        let outcome = sandbox.run(&format!(
            "{build} overflow.c -o checked; gpu-pgo run -- ./checked"
        ));
        assert!(
            !outcome.stderr.contains("Sanitizer"),
            "{build}: {outcome:#?}"
        );
    }
}

#[test]
fn gpu_counts_are_exact_under_the_shared_asan_runtime() {
    let sandbox = with_lean_app();
    sandbox.run(
        "gpu-pgo cc clang -fprofile-instr-generate -rdynamic kernel.o plugin-host.o \
            -fsanitize=address -shared-libsan -Wl,-rpath,$(dirname $(clang -print-file-name=libclang_rt.asan-x86_64.so)) \
            -lamdhip64 -o checked
        # ASan would bring in the system's C++ library, which is older than ROCm's.
        export LD_LIBRARY_PATH=$HIP_LIB_PATH
        ASAN_OPTIONS=detect_leaks=0 gpu-pgo run --emulate gfx90a -- ./checked launch_work=2",
    );
    assert_eq!(
        sandbox.counts("profiles/gfx90a.*").of("work")[..2],
        [200, 20]
    );
}

#[test]
fn no_path_needs_to_be_utf8_and_sigchld_may_be_ignored_throughout() {
    let sandbox = Sandbox::llvm(23);
    let enter = r#"odd=$'caf\xe9'; mkdir -p $odd/tmp; cd $odd
        unset GPU_PGO_CACHE XDG_CACHE_HOME; export HOME=$PWD TMPDIR=$PWD/tmp
        gpu_pgo() { env --ignore-signal=CHLD gpu-pgo "$@"; }"#;
    let outcome = sandbox.run(&format!(
        r#"{enter}
        gpu_pgo cc clang {COVERAGE} -c "$FIXTURES"/runtime/plugin-host.c -o host.$odd.o
        cp "$FIXTURES"/released/kernel.hip .
        gpu-pgo cc clang++ --offload-arch=gfx90a -nogpuinc -nogpulib -DKERNEL=work {COVERAGE} \
            -shared -fPIC kernel.hip -lamdhip64 -o lib$odd.so
        gpu-pgo cc clang {COVERAGE} host.$odd.o -Wl,--no-as-needed $PWD/lib$odd.so -o $odd
        for run in 1 2; do
          gpu_pgo run --clean --profiles $odd.pool --emulate gfx90a -- ./$odd ./lib$odd.so launch_work=2
        done
        gpu_pgo merge --profiles $odd.pool -o $odd.profdata; test -s gfx90a.$odd.profdata
        gpu_pgo doctor --emulate gfx90a $odd
        gpu_pgo report --profiles $odd.pool $odd lib$odd.so --show kernel.hip --html $odd.html --json ../report.json"#
    ));
    assert!(
        !outcome.stderr.to_lowercase().contains("warning"),
        "{outcome:#?}"
    );
    assert_says(
        &outcome.stdout,
        &[
            "gfx90a, 1 image: instrumented",
            "200| unsigned lane =",
            r"caf\xe9.profdata'",
        ],
    );
    let report = std::fs::read(sandbox.path("report.json")).unwrap();
    assert_eq!(
        lean_counts(&serde_json::from_slice(&report).unwrap()),
        json!([{ "gfx90a": 200 }, { "gfx90a": 20 }])
    );
}
