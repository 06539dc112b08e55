//! After a fault the program ends with its own status, all that can be read is written, and one line
//! says what could not.

use crate::Run;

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
