//! On the emulator: the runtime and HSA arriving in either order, and images that are hard to trace
//! to their module.

use gpu_pgo_tests_host::Sandbox;

const PLUGIN: &str =
    "clang++ -x hip --offload-arch=gfx90a -O1 -fPIC -shared $FIXTURES/runtime/plugin.hip";
const HOST: &str = "clang $FIXTURES/runtime/plugin-host.c";

#[track_caller]
fn run(sandbox: &Sandbox, command: &str) {
    let outcome = sandbox.run(&format!("rm -f *.profraw; gpu-pgo emulate {command}"));
    assert_eq!(outcome.stderr, "", "{command}");
}

#[test]
fn the_runtime_and_hsa_may_come_in_either_order() {
    for llvm in [23, 22] {
        let sandbox = Sandbox::llvm(llvm);
        sandbox.run(&format!(
            "gpu-pgo cc {PLUGIN} -DKERNEL=counted -fprofile-instr-generate -o counted.so
             gpu-pgo cc {PLUGIN} -DKERNEL=counted -Xarch_device -fprofile-instr-generate -c -o bare.o
             clang++ -shared bare.o -lamdhip64 -o bare.so
             {PLUGIN} -DKERNEL=plain -o plain.so
             {HOST} -o plain
             gpu-pgo cc {HOST} -fprofile-instr-generate -o instrumented"
        ));
        // HSA is running, and has queues, before the runtime is loaded.
        let late_runtime = "./plain ./plain.so launch=1 finish=0 ./counted.so";
        let cases = [
            format!(
                "-- {late_runtime} launch=1 finish=0 close ./counted.so launch=2 finish=0 close quit"
            ),
            format!("--dispatch-delay 300 -- {late_runtime} launch=3"),
            // HSA is loaded after the runtime, by a library that has no copy of it.
            "-- ./instrumented ./bare.so launch=1 finish=0 close ./bare.so launch=2 finish=0"
                .into(),
            "--dispatch-delay 300 -- ./instrumented ./bare.so launch=3".into(),
        ];
        for case in cases {
            run(&sandbox, &case);
            assert_eq!(sandbox.counts("gfx*").of("counted")[0], 3 * 64, "{case}");
        }
    }
}

#[test]
fn a_compressed_image_follows_its_library() {
    for llvm in [23, 22] {
        let sandbox = Sandbox::llvm(llvm);
        // HIP 6 cannot read a later version.
        sandbox.run(&format!(
            "export COMPRESSED_BUNDLE_FORMAT_VERSION=2
             for name in left right; do
               gpu-pgo cc {PLUGIN} --offload-compress -DKERNEL=$name -fprofile-instr-generate=$name.profraw -o $name.so
             done
             gpu-pgo cc {HOST} -fprofile-instr-generate -o host"
        ));
        run(
            &sandbox,
            "-- ./host ./left.so launch=1 ./right.so launch=2 finish=0 close",
        );
        assert_eq!(sandbox.run("ls gfx*").stdout.lines().count(), 2);
        assert_eq!(sandbox.counts("gfx*.left.profraw").of("left")[0], 64);
        assert_eq!(sandbox.counts("gfx*.right.profraw").of("right")[0], 2 * 64);
    }
}

#[test]
fn a_reset_also_clears_what_was_only_reached() {
    let sandbox = Sandbox::llvm(23);
    let flags = "-DKERNEL=counted -fprofile-instr-generate -fcoverage-mapping";
    sandbox.run(&format!(
        "gpu-pgo cc --counters=hit {PLUGIN} {flags} -c -o hit.o
         gpu-pgo cc {PLUGIN} {flags} -fcoverage-mcdc -c -o mcdc.o
         {HOST} -c -o host.o
         for mode in hit mcdc; do
           gpu-pgo cc clang++ --hip-link -fprofile-instr-generate -rdynamic host.o $mode.o -o $mode
         done"
    ));
    // One block never gets past the first condition, and two blocks do. With no library opened, the
    // host calls its own functions.
    for mode in ["hit", "mcdc"] {
        let [only_one, two_then_one, one_again, only_two] = [
            "launch=1",
            "launch=2 reset launch=1",
            "launch=1 reset launch=1",
            "launch=2",
        ]
        .map(|steps| {
            run(&sandbox, &format!("-- ./{mode} {steps}"));
            sandbox.run("llvm-profdata merge --text gfx* -o -").stdout
        });
        assert_eq!([&two_then_one, &one_again], [&only_one; 2], "{mode}");
        assert_ne!(only_two, only_one, "{mode}");
    }
}
