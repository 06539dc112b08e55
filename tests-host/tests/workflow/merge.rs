//! `gpu-pgo merge`.

use super::*;

#[test]
fn ten_thousand_files_and_a_few_bad_ones() {
    let sandbox = with_host_program();
    sandbox.run("LLVM_PROFILE_FILE=one ./host; mkdir -p profiles/deeper");
    let profile = std::fs::read(sandbox.path("one")).unwrap();
    for index in 0..10_000 {
        let folder = if index % 2 == 0 {
            "profiles"
        } else {
            "profiles/deeper"
        };
        std::fs::hard_link(
            sandbox.path("one"),
            sandbox.path(&format!("{folder}/run {index},a.profraw")),
        )
        .unwrap();
    }
    sandbox.write("profiles/cut.profraw", &profile[..profile.len() / 2]);
    sandbox.write("profiles/empty.profraw", "");
    sandbox.write("profiles/text.profraw", "not a profile");
    // The names come last, and only LLVM unpacks them.
    let mut names_damaged = profile.clone();
    names_damaged[profile.len() - 16..].fill(0xff);
    sandbox.write("profiles/names.profraw", names_damaged);

    let outcome = sandbox.run("gpu-pgo merge -o out/app.profdata");
    assert_says(
        &outcome.stdout,
        &[
            "host 10,000 files -> out/app.profdata",
            "-fprofile-instr-use=/",
        ],
    );
    let causes = [
        "cut.profraw: the profile is cut short",
        "empty.profraw: it is empty",
        "text.profraw: not a",
        "names.profraw: llvm-profdata refuses",
    ];
    assert_says(&outcome.stderr, &causes);
    assert_eq!(
        sandbox.counts("out/app.profdata").of("collatz")[..2],
        [10_000, 80_000]
    );
}

#[test]
fn the_printed_flag_gives_each_side_its_own_profile() {
    let sandbox = with_app();
    let flag = sandbox
        .run("gpu-pgo merge -o app.profdata | tail -1")
        .stdout;
    assert_eq!(sandbox.counts("app.profdata").of("halve"), [10, 5]);
    assert_eq!(
        sandbox.counts("gfx90a.app.profdata").of("halve"),
        [2048, 1024]
    );
    let ir = sandbox.run(&format!(
        r#"{HIP} --offload-arch=gfx90a --offload-device-only -S -emit-llvm -O0 "$FIXTURES/workflow/main.hip" -o - {flag}"#
    ));
    // clang adds one to each weight.
    assert_says(&ir.stdout, &[r#"!"branch_weights", i32 1025, i32 1025"#]);

    let again = sandbox.run("rm profiles/gfx*; gpu-pgo merge -o app.profdata");
    assert_says(
        &again.stderr,
        &["gfx90a.app.profdata is left from an earlier merge"],
    );
}

#[test]
fn kinds_of_counter_are_kept_apart_even_in_one_file() {
    let sandbox = with_host_program();
    let outcome = sandbox.run(
        "clang -fprofile-generate host.c -o ir; mkdir profiles
        LLVM_PROFILE_FILE=front ./host; LLVM_PROFILE_FILE=profiles/new.profraw ./ir
        cat front profiles/new.profraw > profiles/both.profraw; touch -d yesterday profiles/both.profraw
        gpu-pgo merge",
    );
    assert_says(&outcome.stdout, &["host 2 files", "-fprofile-use=/"]);
    assert_says(
        &outcome.stderr,
        &[
            "both.profraw: its -fprofile-instr-generate counters of LLVM 23 or later cannot be mixed",
        ],
    );
    assert_eq!(
        sandbox.counts("default.profdata"),
        sandbox.counts("profiles/new.profraw profiles/new.profraw")
    );
}
