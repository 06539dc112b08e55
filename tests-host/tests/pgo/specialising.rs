//! Builds with a profile and its launch values.

use crate::{Trained, assert_says, sum};

const USE: &str = "clang++ $HIP -fprofile-use=app.profdata";
const DEVICE_CODE: &str = "-cuid=1 --offload-device-only --no-gpu-bundle-output -c app.hip";

/// Of a run, which must give the right result.
#[track_caller]
fn wave_instructions(trained: &Trained, program: &str, divisor: i32) -> u64 {
    let ran = trained.run(&format!(
        "emulate --stats stats -- ./{program} {divisor}; grep -o 'wave_instructions=[0-9]*' stats >&2"
    ));
    assert_eq!(ran.stdout, sum(divisor), "{program}");
    let (_, count) = ran.stderr.rsplit_once('=').unwrap();
    count.trim().parse().unwrap()
}

#[test]
fn a_kernel_does_less_for_its_usual_values_and_is_right_for_others() {
    let trained = Trained::new();
    let plain = wave_instructions(&trained, "plain", 7);
    for flags in ["", "-g", "-save-temps", "-fgpu-rdc", "--offload-new-driver"] {
        let built = trained.run(&format!("cc {USE} {flags} app.hip -o tuned"));
        assert_eq!(built.stderr, "", "{flags}");
        let [usual, other] = [7, 9].map(|divisor| wave_instructions(&trained, "tuned", divisor));
        assert!(usual * 10 < plain * 7, "{flags}: {usual} of {plain}");
        assert!(other * 10 > plain * 9, "{flags}: {other} of {plain}");
    }
}

#[test]
fn the_verdict_says_what_was_folded_and_what_was_left_alone() {
    let trained = Trained::new();
    let verdict = trained.run(&format!("cc --explain {USE} {DEVICE_CODE}"));
    assert_says(
        &verdict.stderr,
        &[
            "gpu-pgo: app.hip for gfx942: 1 of 3 kernels specialised\n  fold\n",
            &format!(
                "    profile: matches; threads: {}; launches: 10\n",
                10 * 8 * 64
            ),
            "    folded: argument 1 at byte 20 = 3, in 100% of launches (loop bound)\n",
            "    folded: divisor = 7, in 100% of launches (division)\n    registers: ",
            "occupancy: 8 -> 8 waves",
            "launches: 1\n    left alone: no launch value would repay a test\n",
            "  unused\n    profile: matches; threads: 0\n    left alone: it never ran\n",
        ],
    );
    let wavering = trained.run(&format!(
        "for divisor in 7 7 9; do gpu-pgo run --emulate gfx942 -- ./training $divisor; done
         gpu-pgo merge -o app.profdata; GPU_PGO_EXPLAIN=1 cc {USE} {DEVICE_CODE}"
    ));
    assert_says(
        &wavering.stderr,
        &["at least 75% of", "divisor = 7, in 75% of"],
    );
}

#[test]
fn without_good_launch_values_the_code_is_the_plain_builds() {
    let trained = Trained::new();
    trained.run(&format!(
        "cp $VALUES good; clang++ $HIP {DEVICE_CODE} -o plain.co"
    ));
    for (spoil, warning) in [
        ("export GPU_PGO_VALUES=0", ""),
        ("rm $VALUES", ""),
        ("sed -i '$d' $VALUES", "it is cut short"),
        ("sed -i 's/ 7\\*/ 8*/' $VALUES", "it has been changed"),
        ("cp plain $VALUES", "it is not a file of launch values"),
        ("cp profiles/launch-values.* $VALUES", "it is stale"),
    ] {
        let built = trained.run(&format!(
            "cp good $VALUES; {spoil}; cc {USE} {DEVICE_CODE} -o tuned.co; cmp plain.co tuned.co"
        ));
        assert_eq!(
            built.stderr.lines().count(),
            usize::from(!warning.is_empty()),
            "{spoil}"
        );
        assert_says(&built.stderr, &[warning]);
    }
    let saved = trained.run(&format!(
        r"(printf '\xef\xbb\xbf'; sed 's/$/\r/' good) > $VALUES; cc --explain {USE} {DEVICE_CODE}"
    ));
    assert_says(&saved.stderr, &["1 of 3 kernels specialised"]);
}

#[test]
fn a_kernel_whose_arguments_have_changed_is_named_and_left_alone() {
    let trained = Trained::new();
    let built = trained.run(&format!("cc {USE} -DROUNDS=long app.hip -o tuned"));
    assert_says(
        &built.stderr,
        &["are stale: the arguments of fold have changed"],
    );
    wave_instructions(&trained, "tuned", 7);
}

#[test]
fn ccache_sees_a_change_of_the_launch_values_alone() {
    let trained = Trained::new();
    for compiler in ["cc ccache clang++", "ccache gpu-pgo-clang++"] {
        let compile = format!("{compiler} $HIP -fprofile-use=app.profdata -x hip -c app.hip");
        trained.run(&format!(
            "export CCACHE_DIR=$PWD/ccache; touch -d yesterday *
             {compile}; mv app.o with.o; mv $VALUES away
             {compile}; mv away $VALUES; ! cmp -s app.o with.o"
        ));
    }
}

/// CUDA code is only compiled here. The front end's profile of the same source fits it too.
#[test]
fn a_copy_that_would_cost_occupancy_or_not_assemble_is_left_out() {
    let built = Trained::new().run(
        r#"cp "$FIXTURES"/pgo/awkward.hip .
           cc clang++ $HIP -fprofile-instr-generate awkward.hip -o front-end
           gpu-pgo run --clean --emulate gfx942 -- ./front-end; gpu-pgo merge -o app.profdata >&2
           cp {gfx942,sm_90}.app.profdata; cp $VALUES ${VALUES/gfx942/sm_90}
           cc --explain clang++ -x cuda -nocudainc --offload-arch=sm_90 -O3 -w -fprofile-instr-use=app.profdata \
             --offload-device-only -c awkward.hip 2>&1 | grep -v 'profile:\|registers:'"#,
    );
    assert_says(
        &built.stdout,
        &[
            "  greedy\n    left alone: its copy would cost occupancy, or spill registers\n",
            "  labelled\n    left alone: it has code that cannot be copied\n",
            "  harmless\n    specialised for",
            "  strided\n    specialised for at least 100% of launches\n    long loops unrolled: 1\n",
        ],
    );
}
