//! Kernels are waited for and read whichever way their queue was made, and no queue is disturbed.

use crate::Run;

fn delayed(command: &str) -> Run {
    Run::of(&format!("emulate --dispatch-delay 300 -- {command}")).ended(0, &[])
}

#[test]
fn hips_queues_get_no_packet_of_ours() {
    for (steps, blocks) in [
        (
            "init_hsa private_slots start=1 collect start=2 collect start=4",
            7,
        ),
        ("start=1 device=1 start=2 collect _exit", 3),
        ("start=1 capture collect end_capture _exit", 1),
    ] {
        let run = delayed(&format!("hip-steps {steps}"));
        assert_eq!(
            (run.entries("work"), run.packets()),
            (100 * blocks, 0),
            "{steps}"
        );
    }
}

#[test]
fn a_queue_that_we_never_saw_is_waited_for_and_read() {
    for steps in [
        "init_hsa hide_queues start=3",
        "init_hsa hide_queues start=3 dump",
        // The queue that we did see is idle after the first collect.
        "launch=1 collect hide_queues start=2",
        "launch=1 collect hide_queues start=2 collect _exit",
    ] {
        assert_eq!(
            delayed(&format!("hip-steps {steps}")).entries("work"),
            300,
            "{steps}"
        );
    }
    let steps = "launch=1 load=in_module.elf collect hide_queues start_module=2 unload";
    assert_eq!(
        delayed(&format!("hip-steps {steps}")).entries("in_module"),
        200
    );
}

#[test]
fn each_way_to_make_a_queue_is_followed() {
    for way in ["create", "create_described=0", "acquire"] {
        let run = delayed(&format!("hsa-steps init load=work.elf {way} start=2"));
        assert_eq!((run.entries("work"), run.packets()), (200, 1), "{way}");
    }
}

#[test]
fn only_a_shared_compute_queue_gets_a_packet() {
    for steps in [
        "single create start=2 finish",
        "single create_described=0 start=2 finish",
        "single acquire start=2 finish",
        "create_described=1 start=2 finish",
        "npu=1 create npu=0 start=2 finish",
        "acquire start=2 finish release",
    ] {
        let run =
            Run::of(&format!("emulate -- hsa-steps init load=work.elf {steps}")).ended(0, &[]);
        assert_eq!((run.entries("work"), run.packets()), (200, 0), "{steps}");
    }
}
