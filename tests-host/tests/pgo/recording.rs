//! What an instrumented program writes of its launches.

use crate::{Trained, assert_says};

/// The lines of the kernel `fold` in the one file of launch values below `out`.
fn recorded(trained: &Trained, runs: &str) -> String {
    let script = format!(
        "rm -rf out; export LLVM_PROFILE_FILE=out/%m.profraw\n{{ {runs}; }} >&2
         sed -n '/ fold$/,/ twice$/p' out/launch-values.*"
    );
    trained.run(&script).stdout
}

#[test]
fn each_number_of_each_launch_is_counted_once_and_no_pointer_is() {
    let trained = Trained::new();
    let expected = |launches: u32| {
        let (weight, count) = (1.5f32.to_bits(), 250);
        format!(
            "# kernel {launches} fold\n# block 1000100000040*{launches}\n# grid 1000200000004*{launches}\n\
             # argument 0+8:8\n# argument 0+16:4 {weight:x}*{launches}\n# argument 0+20:4 3*{launches}\n\
             # argument 1+0:4 7*{launches}\n# argument 2+0:4 {count:x}*{launches}\n# kernel {} twice\n",
            launches / 10
        )
    };
    for (runs, launches) in [
        ("emulate -- ./training 7", 10),
        ("emulate -- ./training 7 collect", 10),
        ("emulate -- ./training 7 reset", 10),
        (
            "for rank in 1 2 3; do emulate -- ./training 7 & done; wait",
            30,
        ),
        (
            "LLVM_PROFILE_FILE=out/one.profraw; emulate -- ./training 5; emulate -- ./training 7",
            10,
        ),
    ] {
        assert_eq!(recorded(&trained, runs), expected(launches), "{runs}");
    }
}

#[test]
fn a_lambdas_captures_are_recorded_at_each_launch_of_a_graph() {
    let values = Trained::new().run(
        r#"cc clang++ $HIP -fprofile-generate -I. "$FIXTURES/pgo/graph.hip" -o graph
           LLVM_PROFILE_FILE=out/%m.profraw emulate -- ./graph; cat out/launch-values.*"#,
    );
    // The pointer has the first 8 bytes.
    let numbers = "# grid 1000100000001*3\n# argument 0+8:4 7*3\n# argument 0+12:4 5*3\n";
    assert_says(&values.stdout, &["# kernel 3 _Z4each", numbers]);
}

#[test]
fn a_frequent_value_is_kept_though_many_others_came_first() {
    let lines = recorded(&Trained::new(), "emulate -- ./training 7 late");
    assert_says(&lines, &["# kernel 50 fold\n", "# argument 1+0:4 7*20 "]);
}

#[test]
fn none_are_written_for_coverage_or_against_the_users_wish() {
    let trained = Trained::new();
    let files = trained.run(
        "export LLVM_PROFILE_FILE=out/%m.profraw
         cc --no-values clang++ $HIP -fprofile-generate app.hip -o private
         cc clang++ $HIP -fprofile-instr-generate -fcoverage-mapping app.hip -o covered
         { emulate -- ./private 7; emulate -- ./covered 7; GPU_PGO_VALUES=0 emulate -- ./training 7; } >&2
         ls out | cut -d. -f1 | grep -v '^[0-9]' | uniq",
    );
    assert_eq!(files.stdout, "gfx942\n");
    let typo = trained
        .0
        .attempt("GPU_PGO_VALUES=off gpu-pgo cc clang++ -c app.hip");
    assert_says(&typo.stderr, &["GPU_PGO_VALUES takes 0 or 1, not `off`"]);
}

#[test]
fn llvm_profdata_takes_a_folder_that_holds_them() {
    let trained = Trained::new();
    trained.run("cc clang++ $HIP -fprofile-instr-generate app.hip -o front-end");
    for program in ["training", "front-end"] {
        trained.run(&format!(
            "LLVM_PROFILE_FILE=of-{program}/%m.profraw emulate -- ./{program} 7; ls of-{program}/launch-values.*
             llvm-profdata merge --text of-{program} -o merged; grep -x twice merged"
        ));
    }
}

#[test]
fn merging_adds_them_up_and_keeps_nothing_old_or_damaged() {
    let trained = Trained::new();
    let merged = trained.run(
        "gpu-pgo run --emulate gfx942 --profiles profiles/more -- ./training 9 >&2
         mkdir profiles/broken
         for file in profiles/launch-values.*; do head -n 5 $file > profiles/broken/${file##*/}; done
         gpu-pgo merge -o app.profdata; cat $VALUES",
    );
    let both = ["# kernel 20 fold\n", "# argument 1+0:4 7*10 9*10\n"];
    assert_says(&merged.stdout, &both);
    assert_says(
        &merged.stdout,
        &["2 kernels", "arguments that the program gave"],
    );
    assert_says(
        &merged.stderr,
        &["profiles/broken/launch-values.", "it is cut short"],
    );

    let left = trained.run(
        "GPU_PGO_VALUES=0 gpu-pgo run --clean --emulate gfx942 -- ./training 7 >&2
         gpu-pgo merge -o app.profdata >&2; find . -name 'launch-values.*'",
    );
    assert_eq!(left.stdout, "");
}

#[test]
fn a_damaged_file_in_a_pool_is_kept_and_the_new_values_go_beside_it() {
    let ran = Trained::new().run(
        "export LLVM_PROFILE_FILE=out/%m.profraw
         emulate -- ./training 7 >&2; echo mine > out/launch-values.*; emulate -- ./training 9 >&2
         cat out/launch-values.*",
    );
    assert_says(&ran.stdout, &["mine\n", "# argument 1+0:4 9*10\n"]);
    assert_says(
        &ran.stderr,
        &["is kept as it is: it is not a file of launch values"],
    );
}
