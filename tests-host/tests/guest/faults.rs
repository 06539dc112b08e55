//! After a fault the program ends with its own status, all that can be read is written, and one line
//! says what could not.

use crate::Run;

/// Counts 3 on the host, 200 on the second GPU, and 100 and then 400 on the first.
const WORK: &str = "host=3 device=1 launch=2 device=0 launch=1 collect launch=4";
/// Every case here ends well before this, or else `emulate` ends it.
const LONG_WAIT: &str = "export GPU_PGO_WAIT=1000";

#[test]
fn a_memory_fault_loses_only_what_its_gpu_had_not_written() {
    for ending in [
        "see_error exit=7",
        "see_error failing_collect exit=7",
        "exit=7",
    ] {
        let run = Run::of(&format!(
            "{LONG_WAIT}; emulate -- hip-steps {WORK} fault {ending}"
        ))
        .ended(
            7,
            &["has faulted, so its counts that were not yet written are lost"],
        );
        assert_eq!(
            (run.entries("onHost"), run.entries("work")),
            (3, 300),
            "{ending}"
        );
    }
}

#[test]
fn a_trap_leaves_the_memory_readable() {
    let run = Run::of(&format!(
        "{LONG_WAIT}; emulate -- hip-steps {WORK} trap see_error exit=7"
    ))
    .ended(7, &["cannot wait for kernels"]);
    assert_eq!((run.entries("onHost"), run.entries("work")), (3, 700));
}

#[test]
fn a_copy_that_never_returns_is_left_behind() {
    let steps = "host=3 launch=1 collect launch=2 stop_copies write_file=-1 _exit=7";
    let run = Run::of(&format!("GPU_PGO_WAIT=1 emulate -- hip-steps {steps}"))
        .ended(7, &["does not answer"]);
    assert_eq!((run.entries("onHost"), run.entries("work")), (3, 100));
}

#[test]
fn an_image_stays_loaded_for_a_copy_that_is_late_and_keeps_its_counts() {
    let steps =
        "load=in_module.elf launch_module=2 stop_copies unload resume_copies sleep_ms=500 exit=7";
    let run = Run::of(&format!("GPU_PGO_WAIT=1 emulate -- hip-steps {steps}"))
        .ended(7, &["does not answer"]);
    assert_eq!(run.entries("in_module"), 200);
}
