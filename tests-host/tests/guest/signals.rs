//! A signal handler that calls `exit` or the profile API in the middle of a drain.

use crate::Run;

const INTERRUPTED: &str = "a signal handler has interrupted a drain";

#[test]
fn while_it_waits_for_kernels_the_handler_drains_for_itself() {
    let steps = "start=3 on_alarm=exit=7 collect";
    let run = Run::of(&format!(
        "emulate --dispatch-delay 1500 -- hip-steps {steps}"
    ))
    .ended(7, &[]);
    assert_eq!(run.entries("work"), 300);
}

#[test]
fn while_it_writes_the_handler_is_turned_away() {
    let interrupted = |lock_wait, handler| {
        let steps =
            format!("host=3 launch=1 collect launch=2 lock_file on_alarm={handler} collect");
        Run::of(&format!(
            "GPU_PGO_LOCK_WAIT={lock_wait} emulate -- hip-steps {steps}"
        ))
    };
    let run = interrupted(1000, "exit=7").ended(7, &[INTERRUPTED]);
    assert_eq!((run.entries("onHost"), run.entries("work")), (3, 100));
    for handler in ["failing_collect", "dump=-1"] {
        let run = interrupted(2, handler).ended(0, &[INTERRUPTED, "cannot lock"]);
        assert_eq!(
            (run.entries("onHost"), run.entries("work")),
            (3, 300),
            "{handler}"
        );
    }
}

#[test]
fn a_file_that_stays_locked_costs_one_more_file_and_one_wait() {
    let steps = "launch=1 collect lock_file repeat=200 launch=1 collect end";
    // Were each drain to wait, `emulate` would end the program.
    let run = Run::of(&format!(
        "GPU_PGO_LOCK_WAIT=1 emulate -- hip-steps {steps}; ls gfx*"
    ))
    .ended(0, &["cannot lock"]);
    assert_eq!(
        (run.entries("work"), run.outcome.stdout.lines().count()),
        (100 * 201, 2)
    );
}
