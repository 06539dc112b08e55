//! `gpu-pgo run`.

use super::*;

fn steps_counted(sandbox: &Sandbox) -> Value {
    on_line(
        &report(sandbox, "host"),
        "host.c",
        "lines",
        line_with("host.c", "++steps"),
    )["count"]
        .clone()
}

#[test]
fn many_processes_share_a_few_files() {
    let sandbox = with_host_program();
    let outcome = sandbox.run(r#"gpu-pgo run -- sh -c 'cd /; for i in $(seq 40); do "$0" & done; wait; echo done' "$PWD/host""#);
    assert_eq!(outcome.stdout, "done\n");
    assert_says(
        &outcome.stderr,
        &["2 of 2 functions ran", "no GPU profile", "gpu-pgo doctor"],
    );
    assert!(sandbox.run("ls profiles/*.profraw").stdout.lines().count() <= 4);
    assert_eq!(steps_counted(&sandbox), 40 * 8);

    assert_says(&sandbox.run("gpu-pgo run ./host").stderr, &["earlier runs"]);
    assert_eq!(steps_counted(&sandbox), 41 * 8);
    sandbox.run("touch profiles/notes.txt; gpu-pgo run --clean ./host; test -e profiles/notes.txt");
    assert_eq!(steps_counted(&sandbox), 8);
}

#[test]
fn it_says_what_each_architecture_left() {
    let outcome = with_app().run(
        "gpu-pgo run --clean --pool-size 1 --emulate gfx90a,gfx1100 -- sh -c './app 0 && ./app 1'",
    );
    // The sources have ten device functions and instances, and one is never launched.
    assert_says(
        &outcome.stderr,
        &[
            "host 1 file",
            "gfx1100 2 files 9 of 10",
            "gfx90a 2 files 9 of 10",
        ],
    );
    assert!(!outcome.stderr.contains("warning"), "{outcome:?}");
}

#[test]
fn the_status_is_the_commands() {
    let sandbox = with_host_program();
    let failed = sandbox.attempt("gpu-pgo run -- ./host 42");
    assert_eq!(failed.status, 42);
    assert_says(&failed.stderr, &["host 1 file"]);
    assert_eq!(
        sandbox
            .attempt("gpu-pgo run -- sh -c 'kill -KILL $$' || exit $?")
            .status,
        128 + 9
    );
    assert_eq!(sandbox.attempt("gpu-pgo run -- ./absent").status, 127);
    assert_says(
        &sandbox.run("gpu-pgo run -- true").stderr,
        &["wrote no profile"],
    );
}

#[test]
fn a_signal_reaches_the_command_and_the_summary_still_comes() {
    let script = r#"gpu-pgo run -- sh -c 'trap "./host; exit 3" TERM; kill $PPID; while :; do sleep 0.1; done'"#;
    let outcome = with_host_program().attempt(script);
    assert_eq!(outcome.status, 3);
    assert_says(&outcome.stderr, &["host 1 file"]);
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let script = "nohup gpu-pgo run -- sh -c 'kill -HUP $PPID $$; echo alive'";
    assert_eq!(Sandbox::llvm(23).run(script).stdout, "alive\n");
}

#[test]
fn a_signal_that_ends_the_command_ends_the_run_after_its_summary() {
    let script = "gpu-pgo run -- sh -c 'kill -USR1 $PPID; exec sleep 60' || exit $?";
    let outcome = Sandbox::llvm(23).attempt(script);
    assert_eq!(outcome.status, 128 + 10);
    assert_says(&outcome.stderr, &["wrote no profile"]);
}

/// LLVM cannot add a temporal profile to a file that has one.
#[test]
fn without_a_pool_each_process_keeps_its_temporal_profile() {
    let sandbox = with_host_program();
    sandbox.run("gpu-pgo cc clang -fprofile-generate -ftemporal-profile host.c -o timed");
    let advice = "give each its own with --pool-size 0";
    assert_says(&sandbox.run("gpu-pgo run ./timed").stderr, &[advice]);
    let outcome = sandbox.run(
        "gpu-pgo run --clean --pool-size 0 -- sh -c 'for run in 1 2 3 4 5; do ./timed; done'
        gpu-pgo merge; llvm-profdata show --temporal-profile-traces default.profdata",
    );
    assert_says(&outcome.stdout, &["Traces (samples=5 seen=5)"]);
    assert!(!outcome.stderr.contains(advice), "{outcome:?}");
}

#[test]
fn the_interval_reaches_the_command_if_the_runtime_can_read_it() {
    let sandbox = Sandbox::llvm(23);
    let run = |seconds| {
        sandbox.attempt(&format!(
            "gpu-pgo run --drain-every={seconds} printenv GPU_PGO_INTERVAL"
        ))
    };
    for good in ["30", "0.5", ".25"] {
        assert_eq!(run(good).stdout.trim(), good);
    }
    for bad in ["", "0", "-1", "1e3", "5s", "inf", "1.2.3", "+2"] {
        let outcome = run(bad);
        assert_eq!(outcome.status, 2, "{bad}");
        assert_says(&outcome.stderr, &["a number of seconds"]);
    }
}

/// Each has only `main`, with one counter, so LLVM's `%m` is the same for both.
#[test]
fn programs_of_one_signature_keep_their_own_counts_beside_an_old_pool() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("one.c", "int main(void) { return 0; }\n");
    sandbox.write("two.c", "int main(void) { return 0 + 0; }\n");
    let outcome = sandbox.run(&format!(
        "for name in one two; do
          gpu-pgo cc clang {COVERAGE} -Wl,--build-id $name.c -o $name
          LLVM_PROFILE_FILE=$name.alone/%m.profraw ./$name
        done
        test $(ls one.alone) = $(ls two.alone); mv one.alone profiles
        gpu-pgo run --pool-size 1 -- sh -c './one; ./two; ./one; ./two; ./two; ./two; ./two'
        gpu-pgo merge"
    ));
    assert_says(&outcome.stdout, &["host 3 files"]);
    assert_eq!(sandbox.counts("default.profdata").of("main"), [1 + 2 + 5]);
    let report = report(&sandbox, "one two");
    let count = |name| on_line(&report, name, "lines", 1)["count"].clone();
    assert_eq!(["one.c", "two.c"].map(count), [1 + 2, 5]);
}
