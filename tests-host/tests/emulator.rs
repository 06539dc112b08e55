//! The real ROCm libraries on the emulator, and the `gpu-pgo emulate` command.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use gpu_pgo_chips::CHIPS;
use gpu_pgo_tests_host::{Outcome, Sandbox, Toolchain};

const ABORTED: i32 = 128 + libc::SIGABRT;
const EVERYDAY: &str = "launch grid copies pitched_copy host_memory variables managed_advice \
    memory_pool mapped_by_hand out_of_memory streams threads graph cooperative \
    device_printf device_malloc stack fork_later reset";
const ROCM_6: &str = "--llvm 23";
const ROCM_7: &str = "--llvm 22 --rocm 7.2";

static HIP: LazyLock<String> = LazyLock::new(|| {
    build(
        ROCM_6,
        "features.hip",
        "-x hip -O2 --offload-arch=gfx90a,gfx942,gfx1100",
    )
});
static HIP_7: LazyLock<String> = LazyLock::new(|| {
    build(
        ROCM_7,
        "features.hip",
        "-x hip -O2 --offload-arch=gfx942,gfx950",
    )
});
static NOT_MANAGED_7: LazyLock<String> = LazyLock::new(|| {
    let flags = "-x hip -O1 --offload-arch=gfx942,gfx1100 -DNOT_MANAGED";
    build(ROCM_7, "features.hip", flags)
});
static HSA: LazyLock<String> = LazyLock::new(|| build(ROCM_6, "hsa.cpp", "-lhsa-runtime64"));
static HSA_7: LazyLock<String> = LazyLock::new(|| build(ROCM_7, "hsa.cpp", "-lhsa-runtime64"));

/// Returns the program as a shell word. It finds its own ROCm in any environment.
fn build(toolchain: &str, source: &str, flags: &str) -> String {
    let name = format!("emulator-{source}{toolchain}{flags}.out").replace([' ', '='], "");
    let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let program = shlex::try_quote(&program).unwrap();
    Sandbox::new(Toolchain::with(toolchain)).run(&format!(
        r#"clang++ {flags} "$FIXTURES/emulator/{source}" -o {program}"#
    ));
    program.into_owned()
}

/// With no core files, since HIP 7 aborts at a fault if it can leave one.
fn attempt(options: &str, program: &str, scenarios: &str) -> Outcome {
    Sandbox::llvm(23).attempt(&format!(
        "ulimit -c 0; gpu-pgo emulate {options} -- {program} {scenarios}"
    ))
}

/// Returns what the scenarios printed themselves.
#[track_caller]
fn pass(options: &str, program: &str, scenarios: &str) -> Vec<String> {
    let outcome = attempt(options, program, scenarios);
    // Debian's ROCr 7.2 says this when memory runs out.
    let quiet = outcome
        .stderr
        .lines()
        .all(|line| line.ends_with("::alloc failed."));
    assert!(outcome.status == 0 && quiet, "{outcome:?}");
    let lines = outcome.stdout.lines().map(str::to_owned);
    let (passed, others): (Vec<_>, _) = lines.partition(|line| line.starts_with("passed "));
    assert_eq!(passed.len(), scenarios.split_whitespace().count());
    others
}

#[track_caller]
fn assert_ends(outcome: &Outcome, status: i32, parts: &[&str]) {
    assert_eq!(outcome.status, status, "{outcome:?}");
    for part in parts {
        assert!(outcome.stderr.contains(part), "no `{part}` in {outcome:?}");
    }
}

/// The emulator has printed one line for each of `parts`, and no other.
#[track_caller]
fn assert_diagnoses(outcome: &Outcome, parts: &[&str]) {
    let lines = Vec::from_iter(
        outcome
            .stderr
            .lines()
            .filter(|line| line.starts_with("gpu-pgo emulator: ")),
    );
    let all_match = lines
        .iter()
        .zip(parts)
        .all(|(line, part)| line.contains(part));
    assert!(all_match && lines.len() == parts.len(), "{outcome:?}");
}

#[test]
fn everyday_programs_run_on_each_chip_and_with_both_bars() {
    for (options, program) in [
        ("", &HIP),
        ("--gpus gfx1100", &HIP),
        ("--gpus gfx942 --large-bar", &HIP),
        ("--gpus gfx942", &HIP_7),
        ("--gpus gfx950 --large-bar", &HIP_7),
    ] {
        assert_eq!(pass(options, program, EVERYDAY), ["thread 3 says hello"]);
    }
}

/// Filling memory runs one of ROCr's own kernels.
#[test]
fn rocr_finds_every_chip_of_the_table_and_runs_a_kernel_on_it() {
    for chip in CHIPS {
        assert_eq!(
            pass(&format!("--gpus {chip}"), &HSA_7, "list_gpus fill"),
            [chip.name]
        );
    }
}

#[test]
fn hsa_starts_again_after_it_has_shut_down() {
    for program in [&HSA, &HSA_7] {
        pass("--gpus gfx942", program, "fill barriers copy_box");
    }
}

#[test]
fn a_rocm_that_is_too_old_for_a_chip_is_named() {
    let old = attempt("--gpus gfx950,gfx942", &HSA, "list_gpus");
    assert_eq!(old.stdout, "gfx942\npassed list_gpus\n");
    assert!(
        old.stderr.contains("this ROCm is too old for gfx950"),
        "{old:?}"
    );
    assert_eq!(
        pass("--gpus gfx950,gfx942", &HSA_7, "list_gpus"),
        ["gfx950", "gfx942"]
    );
}

#[test]
fn kernels_reach_any_mapped_memory_with_xnack() {
    pass("--gpus gfx942:xnack+", &HIP_7, "unpinned_memory variables");
}

#[test]
fn copies_work_without_the_dma_engine() {
    pass(
        "",
        &format!("env HSA_ENABLE_SDMA=0 {}", *HIP),
        "copies pitched_copy",
    );
}

#[test]
fn a_ring_wraps_and_then_no_core_spins() {
    pass("", &HIP, "many_launches idle");
}

#[test]
fn raw_hsa_programs_run() {
    pass(
        "",
        &HSA,
        "fork_first no_room_for_files fill copy_box barriers",
    );
}

#[test]
fn gpus_are_what_their_target_ids_say() {
    assert_eq!(
        pass(
            "--gpus gfx1100,gfx90a:sramecc+:xnack-",
            &HIP,
            "describe every_device peer_copy"
        ),
        [
            "gfx1100 wave32 large_bar=0",
            "gfx90a:sramecc+:xnack- wave64 large_bar=0"
        ]
    );
    assert_eq!(
        pass(
            "--large-bar --gpus gfx90a:xnack+,gfx90a",
            &HIP,
            "describe peer_access"
        ),
        ["gfx90a:sramecc-:xnack+ wave64 large_bar=1"; 2]
    );
}

#[test]
fn masks_pick_among_eight_gpus() {
    let gpus = format!("--gpus {}gfx1100", "gfx90a,".repeat(7));
    assert_eq!(pass(&gpus, &HSA, "list_gpus").len(), 8);
    let masked = format!("env ROCR_VISIBLE_DEVICES=7,2 {}", *HSA);
    assert_eq!(pass(&gpus, &masked, "list_gpus"), ["gfx1100", "gfx90a"]);
}

#[test]
fn the_cpu_reads_device_memory_only_with_a_large_bar() {
    assert_eq!(
        attempt("", &HIP, "read_device_memory").status,
        128 + libc::SIGSEGV
    );
    pass("--large-bar", &HIP, "read_device_memory");
    for (option, status) in [("", 128 + libc::SIGSEGV), ("--large-bar", 0)] {
        let run = format!("gpu-pgo run --emulate gfx90a {option} -- {}", *HIP);
        let outcome = Sandbox::llvm(23).attempt(&format!("ulimit -c 0; {run} read_device_memory"));
        assert_eq!(outcome.status, status, "{outcome:?}");
    }
}

#[test]
fn a_persistent_kernel_holds_up_neither_other_queues_nor_the_end() {
    let outcome = attempt("", &HIP, "persistent_kernel leave_kernel_running");
    assert_eq!(
        (outcome.status, &*outcome.stdout),
        (7, "passed persistent_kernel\n")
    );
}

#[test]
fn the_dispatch_delay_holds_back_kernels_but_not_copies() {
    assert_eq!(
        attempt("--dispatch-delay 3600000", &HIP, "held_back").stdout,
        "held back\n"
    );
    pass("--dispatch-delay 50", &HIP, "launch");
}

#[test]
fn hip_6_aborts_at_a_fault_and_the_emulator_says_where() {
    let outcome = attempt("", &HIP, "bad_address");
    let by_rocr = "Memory access fault by GPU node-1";
    assert_ends(
        &outcome,
        ABORTED,
        &[by_rocr, "on address 0x1234000. Reason: Page not present"],
    );
    assert_diagnoses(
        &outcome,
        &["GPU 0 (gfx90a): kernel addIndex: read of bad device address 0x1234000, at"],
    );
    assert!(outcome.stderr.contains("global_load_dword"), "{outcome:?}");
    for scenario in ["unpinned_memory", "unmapped_memory"] {
        assert_ends(
            &attempt("", &HIP, scenario),
            ABORTED,
            &["bad device address", by_rocr],
        );
    }
    let outcome = attempt("--gpus gfx1100", &HIP, "failed_assertion");
    assert_ends(
        &outcome,
        ABORTED,
        &["`value > 0' failed", "s_trap", "HSA_STATUS_ERROR_EXCEPTION"],
    );
    assert_diagnoses(&outcome, &["kernel requirePositive: trap 2"]);
}

#[test]
fn hip_7_returns_an_error_and_the_program_ends_with_its_own_status() {
    for (scenario, error, diagnosis) in [
        (
            "bad_address",
            "hipErrorIllegalAddress\n",
            "kernel addIndex: read of bad device address 0x1234000",
        ),
        (
            "failed_assertion",
            "hipErrorLaunchFailure\n",
            "kernel requirePositive: trap 2",
        ),
    ] {
        let outcome = attempt(
            "--gpus gfx942:xnack+",
            &format!("timeout 60 {}", *NOT_MANAGED_7),
            scenario,
        );
        assert!(
            outcome.status == 9 && outcome.stdout.ends_with(error),
            "{outcome:?}"
        );
        assert_diagnoses(&outcome, &[diagnosis]);
    }
}

#[test]
fn a_memory_fault_stops_every_queue_of_its_gpu_and_no_other() {
    let diagnosis = "the DMA engine: write to bad device address 0x1234560";
    for program in [&HSA, &HSA_7] {
        let outcome = attempt("--gpus gfx90a,gfx942", program, "second_gpu_faults");
        assert_ends(&outcome, 0, &["GPU 1 (gfx942)"]);
        assert_diagnoses(&outcome, &[diagnosis]);
        let outcome = attempt("", program, "unhandled_memory_fault");
        assert_ends(&outcome, ABORTED, &["Memory access fault by GPU node-1"]);
        assert_diagnoses(&outcome, &[diagnosis]);
    }
}

#[test]
fn a_trap_or_a_bad_packet_stops_its_own_queue_and_reaches_its_callback() {
    for program in [&HSA, &HSA_7] {
        let outcome = attempt("", program, "queue_errors");
        assert_ends(&outcome, 0, &[]);
        assert_diagnoses(
            &outcome,
            &[
                "trap 2",
                "read of bad device address 0x1000",
                "1025 work-items",
                "1048576 bytes of LDS",
                "unknown AQL packet with header 0x0000004d",
            ],
        );
    }
}

#[test]
fn what_is_not_emulated_ends_even_a_program_that_handles_faults() {
    let outcome = attempt("", &HSA_7, "unknown_instruction");
    assert_ends(&outcome, ABORTED, &[]);
    assert_diagnoses(&outcome, &["unknown instruction"]);
}

#[test]
fn statistics_show_which_gpu_did_what() {
    let script = format!("echo stale > 'the stats'
        gpu-pgo emulate --gpus gfx942,gfx1100 --stats 'the stats' -- env -C / {} last_device launch copies >&2
        cat 'the stats'", *NOT_MANAGED_7);
    let text = Sandbox::llvm(23).run(&script).stdout;
    let fields = |line| {
        str::split(line, ' ')
            .filter_map(|field| field.split_once('='))
            .collect()
    };
    let gpus: Vec<BTreeMap<&str, &str>> = text.lines().map(fields).collect();
    let [unused, used] = &gpus[..] else {
        panic!("{text}")
    };
    for count in ["code_loads", "kernels", "copies", "dma_bytes"] {
        assert_eq!(unused[count], "0", "{text}");
        assert_ne!(used[count], "0", "{text}");
    }
    // HIP's own code object, and the program's.
    assert_eq!(
        (used["arch"], used["code_loads"], used["kernels"]),
        ("gfx1100", "2", "1")
    );
}

#[test]
fn the_command_keeps_its_status_and_signals() {
    assert_eq!(attempt("", "sh -c", "'exit 42'").status, 42);
    assert_eq!(
        attempt("", "sh -c", "'kill -USR1 $$'").status,
        128 + libc::SIGUSR1
    );
    let missing = attempt("", "./missing", "");
    assert_eq!(missing.status, 127);
    assert!(
        missing.stderr.contains("cannot run ./missing"),
        "{missing:?}"
    );
    let unknown = attempt("--gpus gfx908", "true", "");
    assert_eq!(unknown.status, 2);
    assert!(
        unknown
            .stderr
            .contains("the GPUs are gfx90a, gfx942, gfx950, gfx1100"),
        "{unknown:?}"
    );
}

#[test]
fn a_child_that_opens_no_gpu_gains_no_thread_or_descriptor() {
    let sandbox = Sandbox::llvm(23);
    let list = "ls /proc/self/fd; grep Threads /proc/self/status";
    let emulated = sandbox.run(&format!("gpu-pgo emulate -- sh -c '{list}'"));
    assert_eq!(emulated.stdout, sandbox.run(list).stdout);
}

#[test]
fn an_inner_emulator_replaces_the_outer_also_from_an_awkward_path_and_leaves_no_files() {
    let script = format!(
        r#"mkdir tmp; export TMPDIR=$PWD/tmp GPU_PGO_CACHE="$PWD/a cache: here"
           LD_PRELOAD=libm.so.6 gpu-pgo emulate --gpus gfx90a,gfx90a --large-bar -- \
             gpu-pgo emulate --gpus gfx1100 -- sh -c 'echo "$LD_PRELOAD" | cut -d/ -f1,2,6-; cd /; "$0" describe' {}
           rmdir tmp"#,
        *HIP
    );
    assert_eq!(
        Sandbox::llvm(23).run(&script).stdout,
        "libm.so.6:/tmp\ngfx1100 wave32 large_bar=0\npassed describe\n"
    );
}

#[test]
fn the_compiler_finds_the_emulated_gpus() {
    assert_eq!(
        attempt("--gpus gfx1100,gfx90a", "offload-arch", "").stdout,
        "gfx1100\ngfx90a\n"
    );
}
