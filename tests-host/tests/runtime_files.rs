//! Device files on the emulator: their names, merge pools, reruns, and file systems that fail.

use gpu_pgo_tests_host::{Outcome, Sandbox};
use std::sync::OnceLock;

/// Built once for each compiler, and kept for the other tests.
fn programs(llvm: u32) -> &'static Sandbox {
    static BUILT: [OnceLock<Sandbox>; 2] = [OnceLock::new(), OnceLock::new()];
    BUILT[llvm as usize - 22].get_or_init(|| {
        let folder = Sandbox::lasting(llvm, &format!("runtime-files-{llvm}"), env!("CARGO_TARGET_TMPDIR"));
        folder.run(
            "build='gpu-pgo cc clang++ -x hip --offload-arch=gfx90a -fprofile-instr-generate -Wl,--build-id'
             $build $FIXTURES/runtime/counted.hip -o counted
             $build $FIXTURES/runtime/counted.hip -o second -DSECOND
             clang -shared -fPIC $FIXTURES/runtime/file-faults.c -o faults.so
             clang $FIXTURES/runtime/hold-lock.c -o hold-lock",
        );
        folder
    })
}

struct Test(Sandbox, u32);

impl Test {
    fn new(llvm: u32) -> Self {
        Self(Sandbox::llvm(llvm), llvm)
    }

    /// Runs a script on the emulator, with the programs on `PATH` and in `$BIN`.
    fn attempt(&self, script: &str) -> Outcome {
        let quote = |text: &str| shlex::try_quote(text).unwrap().into_owned();
        let programs = quote(programs(self.1).root().to_str().unwrap());
        let script = quote(script);
        self.0.attempt(&format!(
            "export BIN={programs}; PATH=$BIN:$PATH gpu-pgo emulate -- bash -ec {script}"
        ))
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        let outcome = self.attempt(script);
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "{script}");
        outcome.stdout
    }

    #[track_caller]
    fn assert_blocks(&self, files: &str, blocks: u64) {
        assert_eq!(
            self.0.counts(files).of("counted"),
            [64 * blocks, 16 * blocks]
        );
    }

    fn device_file(&self) -> String {
        self.run("ls $PWD/gfx*.profraw").trim().to_owned()
    }

    /// The program ran to its own end, and exactly one line from us holds all these words.
    #[track_caller]
    fn assert_warns(&self, script: &str, words: &[&str]) {
        let Outcome {
            status,
            stdout,
            stderr,
        } = self.attempt(script);
        assert_eq!((status, &*stdout), (7, "done\n"), "{stderr}");
        let ours = Vec::from_iter(stderr.lines().filter(|line| line.contains("gpu-pgo:")));
        assert!(
            ours.len() == 1 && words.iter().all(|word| ours[0].contains(word)),
            "{stderr}"
        );
    }
}

const POOL: &str = "export LLVM_PROFILE_FILE=%m.profraw";

#[test]
fn every_pattern_puts_the_device_file_beside_the_hosts() {
    for llvm in [23, 22] {
        for pattern in [
            "out/%p-%h-%b",
            "%t/new/deeper/%m",
            "out/%4m",
            "out/%c",
            "out/a b/\\xff\\xfe c",
        ] {
            let test = Test::new(llvm);
            test.run(
                &format!(
                    r#"mkdir out
                   TMPDIR=$PWD/out LLVM_PROFILE_FILE=$'{pattern}.profraw' counted 2 2>errors
                   test $(grep -c gpu-pgo: errors) = 0
                   test $(find out -type f -name 'gfx*' | wc -l) = 1
                   device=$(find out -type f -name 'gfx*'); host=$(find out -type f ! -name 'gfx*' ! -name 'launch-values.*')
                   name=${{device##*/}}
                   [[ $name =~ ^gfx90a\.[0-9a-f]{{16}}\. ]]
                   [[ $pattern == *%c* ]] || test "${{device%/*}}/${{name:24}}" = "$host"
                   test -f "${{device%/*}}/launch-values.${{name%.profraw}}.raw.txt"
                   cp "$device" device"#
                )
                .replace("$pattern", &format!("'{pattern}'")),
            );
            test.assert_blocks("device", 2);
        }
    }
}

#[test]
fn parallel_runs_add_up_in_a_bounded_pool() {
    for (llvm, runs) in [(23, 64), (22, 8)] {
        let test = Test::new(llvm);
        test.run(&format!(
            "seq {runs} | LLVM_PROFILE_FILE=pool/%2m.profraw xargs -P {runs} -I _ counted 1"
        ));
        test.assert_blocks("pool/gfx*", runs);
        assert!(test.run("ls -A pool").lines().count() <= 2 + 2 + 2);
        let launches = "awk '$2 == \"kernel\" {sum += $3} END {printf sum}' pool/launch-values.*";
        assert_eq!(test.run(launches), runs.to_string());
    }
}

#[test]
fn different_images_keep_different_files_in_one_pool() {
    let test = Test::new(23);
    test.run(&format!("{POOL}; counted 1; second 2; counted 4"));
    assert_eq!(test.run("ls gfx*").lines().count(), 2);
    test.assert_blocks("gfx*", 5);
    assert_eq!(test.0.counts("gfx*").of("second"), [2 * 64, 2 * 16]);
}

#[test]
fn a_rerun_leaves_nothing_of_the_run_before() {
    for llvm in [23, 22] {
        let test = Test::new(llvm);
        test.run("LLVM_PROFILE_FILE=other.profraw counted 1; second 5; counted 2; counted 3");
        assert_eq!(test.run("ls gfx*.default.profraw").lines().count(), 1);
        test.assert_blocks("gfx*.default.profraw", 3);
        test.run("counted 0; ! ls gfx*.default.profraw 2>/dev/null");
        test.assert_blocks("gfx*.other.profraw", 1);
    }
}

#[test]
fn a_profile_sent_to_dev_null_leaves_no_file() {
    let notes = Test::new(23)
        .attempt("LLVM_PROFILE_VERBOSE=1 LLVM_PROFILE_FILE=/dev/null counted 1")
        .stderr;
    assert!(
        notes.contains("Copied device") && !notes.contains("Wrote") && !notes.contains("gpu-pgo:"),
        "{notes}"
    );
}

#[test]
fn a_write_waits_for_compiler_rts_lock() {
    let test = Test::new(23);
    test.run(&format!("{POOL}; counted 1"));
    let file = test.device_file();
    test.run(&format!(
        "{POOL}; cp {file} before; mkfifo output
         hold-lock {file} '(counted 2; touch ended) >output & head -n 1 output; sleep 1; cmp before {file} && test ! -e ended'
         until test -e ended; do sleep 0.1; done"
    ));
    test.assert_blocks(&file, 3);

    let held = format!(
        "{POOL}; GPU_PGO_LOCK_WAIT=0.1 hold-lock {file} 'counted 4 7; echo $? >status'; exit $(cat status)"
    );
    test.assert_warns(&held, &[&file, "another process has held it"]);
    test.assert_blocks(&file, 3);
    test.assert_blocks("gfx*", 7);
}

#[test]
fn a_kill_at_any_call_leaves_every_file_whole() {
    let test = Test::new(23);
    let mut blocks = 0;
    // First with no file yet, then with one to add to.
    for _ in 0..2 {
        for call in 1.. {
            let script = format!(
                "{POOL}; FAULT=kill KILL_AT={call} LD_PRELOAD=$BIN/faults.so:$LD_PRELOAD counted 1; exit"
            );
            let status = test.attempt(&script).status;
            let now = match test.attempt("ls gfx*").status {
                0 => test.0.counts("gfx*").of("counted")[0] / 64,
                _ => 0,
            };
            assert!(
                now == blocks + 1 || (now == blocks && status == 128 + 9),
                "call {call}"
            );
            blocks = now;
            if status == 0 {
                assert!(call > 3);
                break;
            }
        }
    }
    test.0
        .run("llvm-profdata merge --failure-mode=any *.profraw -o all");
}

#[test]
fn a_failing_file_system_costs_one_line_and_no_earlier_data() {
    let test = Test::new(23);
    let faulty =
        |fault| format!("{POOL}; FAULT={fault} LD_PRELOAD=$BIN/faults.so:$LD_PRELOAD counted 2");
    test.run(&faulty("no-rename2"));
    let file = test.device_file();
    test.assert_warns(
        &format!("{} 7", faulty("full")),
        &[&file, "No space left on device"],
    );
    // Root may write anywhere, unless it gives that up.
    let unprivileged = "$([ $EUID = 0 ] && echo setpriv --bounding-set=-dac_override)";
    let read_only =
        format!("{POOL}; chmod a-w .; trap 'chmod u+w .' EXIT; {unprivileged} counted 2 7");
    test.assert_warns(&read_only, &[&file, "Permission denied"]);
    assert_eq!(test.run("ls -A").lines().count(), 3);
    test.assert_warns(
        &format!("{} 7", faulty("no-locks")),
        &[&file, "No locks available"],
    );
    test.assert_blocks(&file, 2);
    test.assert_blocks("gfx*", 4);
}

#[test]
fn a_damaged_or_foreign_file_is_kept_and_reported() {
    let test = Test::new(23);
    test.run(&format!(
        "{POOL}; second 1; mv gfx* foreign; counted 1; cp gfx* good"
    ));
    let file = test.device_file();
    let cases = [
        ("head -c 200 good", "cut short"),
        ("echo notes", "not a 64-bit"),
        ("cat foreign", "of other code"),
        ("cat good good", "larger than"),
    ];
    for (make, cause) in cases {
        test.run(&format!("{make} >{file}; cp {file} before"));
        test.assert_warns(&format!("{POOL}; counted 2 7"), &[&file, cause]);
        test.run(&format!("cmp before {file}"));
    }
    test.assert_blocks("gfx*-1.*", 2 * cases.len() as u64);
}

#[test]
fn a_closed_stderr_kills_nothing() {
    let test = Test::new(23);
    // A mistaken setting makes us write, and the host's runtime has nothing to say.
    let start = format!("{POOL}; export GPU_PGO_PASS=typo");
    test.assert_warns(
        &format!("{start}; counted 1 7"),
        &["GPU_PGO_PASS=typo", "hsa, shadow or both"],
    );
    assert_eq!(
        test.attempt(&format!("{start}; counted 1 7 2>&-")).status,
        7
    );
    let unread_pipe =
        format!("{start}; exec 9> >(true); wait $!; env --default-signal=PIPE counted 1 7 2>&9");
    assert_eq!(test.attempt(&unread_pipe).status, 7);
    test.assert_blocks("gfx*", 3);
}
