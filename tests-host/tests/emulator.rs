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
static HSA: LazyLock<String> = LazyLock::new(|| build(ROCM_6, "hsa.cpp", "-lhsa-runtime64"));
static HSA_7: LazyLock<String> = LazyLock::new(|| build(ROCM_7, "hsa.cpp", "-lhsa-runtime64"));

/// Returns the program as a shell word. It finds its own ROCm in any environment.
fn build(toolchain: &str, source: &str, flags: &str) -> String {
    let name = format!("emulator-{source}{toolchain}.out").replace(' ', "");
    let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let program = shlex::try_quote(&program).unwrap();
    Sandbox::new(Toolchain::with(toolchain)).run(&format!(
        r#"clang++ {flags} "$FIXTURES/emulator/{source}" -o {program}"#
    ));
    program.into_owned()
}

fn attempt(options: &str, program: &str, scenarios: &str) -> Outcome {
    Sandbox::llvm(23).attempt(&format!(
        "gpu-pgo emulate {options} -- {program} {scenarios}"
    ))
}

/// Returns what the scenarios printed themselves.
#[track_caller]
fn pass(options: &str, program: &str, scenarios: &str) -> Vec<String> {
    let outcome = attempt(options, program, scenarios);
    // Debian's ROCr 7.2 says these when it shuts down, and when memory runs out.
    let quiet = outcome
        .stderr
        .lines()
        .all(|line| line.ends_with("Signals leaked.") || line.ends_with("::alloc failed."));
    assert!(outcome.status == 0 && quiet, "{outcome:?}");
    let lines = outcome.stdout.lines().map(str::to_owned);
    let (passed, others): (Vec<_>, _) = lines.partition(|line| line.starts_with("passed "));
    assert_eq!(passed.len(), scenarios.split_whitespace().count());
    others
}

#[track_caller]
fn assert_stops(outcome: Outcome, parts: &[&str]) {
    assert_eq!(outcome.status, ABORTED, "{outcome:?}");
    for part in parts {
        assert!(outcome.stderr.contains(part), "no `{part}` in {outcome:?}");
    }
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
    assert_stops(
        attempt("--gpus gfx942:xnack+", &HIP_7, "bad_address"),
        &["device address 0x1234000"],
    );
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
fn a_fault_stops_the_program_and_says_where() {
    let bad_address = [
        "GPU 0 (gfx90a): kernel addIndex",
        "device address 0x1234000",
        "global_load_dword",
    ];
    assert_stops(attempt("", &HIP, "bad_address"), &bad_address);
    for scenario in ["unpinned_memory", "unmapped_memory"] {
        assert_stops(attempt("", &HIP, scenario), &["bad device address"]);
    }
    let assertion = ["`value > 0' failed", "kernel requirePositive", "s_trap"];
    assert_stops(
        attempt("--gpus gfx1100", &HIP, "failed_assertion"),
        &assertion,
    );
    assert_stops(
        attempt("", &HSA, "unknown_packet"),
        &["unknown AQL packet with header 0x0000004d"],
    );
}

#[test]
fn statistics_show_which_gpu_did_what() {
    let script = r#"clang++ -x hip -O1 --offload-arch=gfx90a,gfx1100 -DNOT_MANAGED "$FIXTURES/emulator/features.hip"
        echo stale > 'the stats'
        gpu-pgo emulate --gpus gfx90a,gfx1100 --stats 'the stats' -- env -C / "$PWD/a.out" last_device launch copies >&2
        cat 'the stats'"#;
    let text = Sandbox::llvm(23).run(script).stdout;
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
        "libm.so.6:/proc\ngfx1100 wave32 large_bar=0\npassed describe\n"
    );
}

#[test]
fn the_compiler_finds_the_emulated_gpus() {
    assert_eq!(
        attempt("--gpus gfx1100,gfx90a", "offload-arch", "").stdout,
        "gfx1100\ngfx90a\n"
    );
}
