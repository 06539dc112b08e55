//! What `run` and `doctor` say of counts that were not collected.

use super::*;

const RUN: &str = "gpu-pgo run --emulate gfx90a";
const LEAN: &str = "--offload-arch=gfx90a -nogpuinc -nogpulib -DKERNEL=work";
const LINK: &str = "-rdynamic plugin-host.o -lamdhip64";

/// None of these builds lacks the profile flags, so no advice may ask for them.
#[track_caller]
fn assert_advises(sandbox: &Sandbox, script: &str, phrases: &[&str]) -> String {
    let outcome = sandbox.attempt(script);
    let said = outcome.stdout + &outcome.stderr;
    assert_says(&said, phrases);
    assert!(!said.contains("-fprofile-instr-generate -f"), "{said}");
    said
}

#[test]
fn a_program_that_is_not_instrumented() {
    let sandbox = with_lean_app();
    let said = sandbox.run(&format!(
        "clang++ {LEAN} -c kernel.hip -o plain.o; clang plain.o {LINK} -o plain; {RUN} ./plain launch_work=1"
    ));
    assert_says(
        &said.stderr,
        &[
            "wrote no profile: in plain, none of the GPU code is instrumented",
            "Fix: compile through `gpu-pgo cc` with -fprofile-instr-generate",
        ],
    );
    assert_advises(
        &sandbox,
        "gpu-pgo run true",
        &["it started no instrumented program"],
    );
}

#[test]
fn flags_that_reached_only_the_host() {
    let sandbox = with_lean_app();
    sandbox.run(&format!(
        r#"clang++ {LEAN} -c kernel.hip -o plain.o
        clang -fprofile-instr-generate -c "$FIXTURES"/runtime/plugin-host.c
        clang -fprofile-instr-generate plain.o {LINK} -o unwrapped
        gpu-pgo cc clang -fprofile-instr-generate plain.o {LINK} -o wrapped"#
    ));
    for (binary, fix) in [
        (
            "unwrapped",
            "keep the flags, and put `gpu-pgo cc` before the compiler",
        ),
        ("wrapped", "compile the GPU's sources as the host's are"),
    ] {
        let phrases = ["the profile flags reached only the host's code", fix];
        assert_advises(
            &sandbox,
            &format!("{RUN} ./{binary} launch_work=1"),
            &phrases,
        );
        assert_advises(&sandbox, &format!("gpu-pgo doctor {binary}"), &phrases);
    }
}

#[test]
fn a_program_with_only_host_code() {
    let phrases = ["wrote no GPU profile: host has only host code"];
    assert_advises(&with_host_program(), "gpu-pgo run ./host", &phrases);
}

/// clang 23 calls two functions of the runtime, without which the link would fail.
#[test]
fn a_program_without_the_runtime() {
    let sandbox = with_lean_app();
    sandbox.run(&format!(
        "echo 'void __llvm_profile_offload_register_'{{,section_}}'shadow_variable() {{}}' > shadows.c
        clang -c shadows.c; clang -fprofile-instr-generate kernel.o shadows.o {LINK} -o bare"
    ));
    assert_advises(
        &sandbox,
        &format!("{RUN} --no-jit ./bare launch_work=1"),
        &[
            "in bare, the runtime is not linked",
            "before the compiler that links",
        ],
    );
}

#[test]
fn a_machine_without_a_fitting_gpu() {
    let sandbox = with_lean_app();
    for (run, cause) in [
        (
            "gpu-pgo run --emulate gfx1100",
            "built for gfx90a, and the visible GPUs are gfx1100",
        ),
        (
            "HIP_VISIBLE_DEVICES=3 gpu-pgo run --emulate gfx90a",
            "every GPU is hidden",
        ),
    ] {
        assert_advises(&sandbox, &format!("{run} ./app launch_work=1"), &[cause]);
    }
    if !["/dev/kfd", "/dev/nvidiactl"]
        .iter()
        .any(|device| Path::new(device).exists())
    {
        let phrases = ["no GPU is visible", "`gpu-pgo run --emulate gfx90a`"];
        assert_advises(&sandbox, "gpu-pgo run ./app launch_work=1", &phrases);
    }
}

#[test]
fn a_library_that_the_loader_cannot_find() {
    let sandbox = with_lean_app();
    sandbox.run(&format!(
        "clang -shared -xc /dev/null -o libgone.so
        gpu-pgo cc clang -fprofile-instr-generate kernel.o {LINK} -Wl,--no-as-needed -L. -lgone -o needy"
    ));
    assert_advises(
        &sandbox,
        &format!("{RUN} ./needy"),
        &["needs libgone.so, which the loader"],
    );
}

#[test]
fn a_program_that_launches_no_kernel() {
    let phrases = ["wrote no GPU profile: app is instrumented, but launched no kernel"];
    assert_advises(&with_lean_app(), &format!("{RUN} sh -c ./app"), &phrases);
}

#[test]
fn a_gpu_that_runs_other_code() {
    let sandbox = with_lean_app();
    sandbox.run(&format!(
        "clang++ {LEAN} -shared -fPIC -Wl,-Bsymbolic kernel.hip -lamdhip64 -o plain.so; chmod -x plain.so; clang {LINK} -o loader"
    ));
    for (program, cause) in [
        (
            "app",
            "app is instrumented and used a GPU, but none of its instrumented kernels ran",
        ),
        (
            "loader",
            "loader used a GPU, but ran no instrumented code on it",
        ),
    ] {
        assert_advises(
            &sandbox,
            &format!("{RUN} ./{program} ./plain.so launch_work=1"),
            &[cause],
        );
    }
}

#[test]
fn a_command_that_drops_the_environment() {
    assert_advises(
        &with_host_program(),
        "gpu-pgo run env -i ./host",
        &["host is instrumented, but it did not start, or not with this run's environment"],
    );
}

#[test]
fn a_command_that_discards_its_profiles() {
    let script = format!("{RUN} env LLVM_PROFILE_FILE=/dev/null ./app launch_work=1");
    assert_advises(
        &with_lean_app(),
        &script,
        &["even the host's profile is missing", "/dev/null"],
    );
}

#[test]
fn a_crash_or_a_kill() {
    let sandbox = with_lean_app();
    // The program aborts at a library that is absent.
    let crash = "./app launch_work=1 ./absent.so";
    for (command, how) in [
        (crash.to_owned(), "ended with SIGABRT"),
        (
            format!("sh -c '{crash}; exit $?'"),
            "status 134, which stands for SIGABRT",
        ),
        (
            format!("sh -c '{crash}; true'"),
            "a crash, a kill or `exec`",
        ),
    ] {
        let phrases = [
            "wrote no profile: app never reached the exit",
            how,
            "add --drain-every",
        ];
        let said = assert_advises(&sandbox, &format!("ulimit -c 0; {RUN} {command}"), &phrases);
        assert_eq!(said.matches("gpu-pgo: warning").count(), 1, "{said}");
    }
    // It is named even among tests that leave profiles.
    let suite = format!("ulimit -c 0; {RUN} sh -c '{crash}; {crash}; ./app launch_work=1'");
    assert_advises(
        &sandbox,
        &suite,
        &["warning: app (2 times) never reached the exit"],
    );

    let alone =
        format!("ulimit -c 0; gpu-pgo emulate -- {crash} || gpu-pgo doctor --emulate gfx90a app");
    let phrases = [
        "default.profraw is empty: the program that made it crashed",
        "--drain-every",
    ];
    assert_advises(&sandbox, &alone, &phrases);
}

#[test]
fn a_killed_program_that_keeps_no_log() {
    let sandbox = with_host_program();
    let script = "gpu-pgo run sh -c 'kill -KILL $$'";
    assert_advises(
        &sandbox,
        script,
        &["ended with SIGKILL, and counts are written only at exit"],
    );
}

#[test]
fn a_test_that_names_its_own_profile() {
    let sandbox = with_lean_app();
    let said = assert_advises(
        &sandbox,
        &format!(
            "{RUN} sh -c './app launch_work=1; LLVM_PROFILE_FILE=\"own place/%m.profraw\" ./app launch_work=3
                LLVM_PROFILE_FILE=profiles/inside/a.profraw ./app'"
        ),
        &["the profiles of app are not in profiles", "/own place'"],
    );
    assert_eq!(said.matches("warning").count(), 1, "{said}");
    let advised = said
        .split('`')
        .find(|text| text.starts_with("gpu-pgo report"))
        .unwrap();
    let report = sandbox.run(&format!("{advised} --lcov -")).stdout;
    assert_says(&report, &["DA:14,300"]);

    let many = "gpu-pgo run sh -c 'for i in $(seq 8); do LLVM_PROFILE_FILE=$i/raw ./app; done'";
    let said = assert_advises(
        &sandbox,
        many,
        &["end their names in .profraw", "3 more folders"],
    );
    assert!(!said.contains("wrote no"), "{said}");
}

#[test]
fn warnings_that_a_test_runner_hides() {
    let said = assert_advises(
        &with_lean_app(),
        "gpu-pgo run sh -c 'for time in z z z a b c d e f; do GPU_PGO_WAIT=$time ./app 2>/dev/null; done'",
        &[
            "the runtime said, 3 times: ignoring GPU_PGO_WAIT=z",
            "2 other warnings",
        ],
    );
    assert_eq!(said.matches("ignoring").count(), 5, "{said}");
}
