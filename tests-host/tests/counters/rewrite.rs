//! The rewrite as a part of a compile. Nothing runs here.

use crate::{COVERAGE, PGO};
use gpu_pgo_tests_host::Sandbox;

const DEVICE_ONLY: &str = "--offload-device-only -nogpuinc -nogpulib -w";
const KERNEL: &str =
    "__attribute__((global)) void kernel(int *p) { while (*p) p += *p; *p = 1; }\n";

#[test]
fn the_option_beats_the_variable_and_both_are_checked() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("a.hip", KERNEL);
    let compile = |variables: &str, options: &str| {
        sandbox.attempt(&format!(
            "{variables} gpu-pgo cc {options} clang++ --offload-arch=gfx90a {DEVICE_ONLY} {PGO} -O2 -S -emit-llvm a.hip -o -"
        ))
    };
    for (variables, options, label) in [
        ("", "", "counters=fast sample=1"),
        (
            "GPU_PGO_COUNTERS=hit GPU_PGO_SAMPLE=8",
            "",
            "counters=hit sample=8",
        ),
        (
            "GPU_PGO_COUNTERS=hit",
            "--counters=wave --sample=2",
            "counters=wave sample=2",
        ),
    ] {
        assert!(
            compile(variables, options).stdout.contains(label),
            "{label}"
        );
    }
    for (variables, options, named) in [
        ("", "--counters=quick", "`quick`"),
        ("GPU_PGO_COUNTERS=quick", "", "GPU_PGO_COUNTERS"),
        ("", "--sample=6", "power of two"),
    ] {
        let outcome = compile(variables, options);
        assert!(
            outcome.status != 0 && outcome.stderr.contains(named),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_failed_compile_keeps_its_message_and_leaves_no_output() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("a.hip", format!("{KERNEL}int broken = nowhere;"));
    let outcome = sandbox.attempt(&format!(
        "gpu-pgo cc clang++ --offload-arch=gfx90a {DEVICE_ONLY} {PGO} -c -emit-llvm a.hip -o a.bc"
    ));
    assert_eq!(outcome.status, 1);
    assert_eq!(outcome.stderr.matches("undeclared identifier").count(), 1);
    assert!(!sandbox.path("a.bc").exists());
}

/// The registers of the kernel in `registers.cu`, and the bytes that it spills.
fn usage(sandbox: &Sandbox, values: u32, attribute: &str, flags: &str) -> [u32; 2] {
    let outcome = sandbox.run(&format!(
        "gpu-pgo cc clang++ --offload-arch=sm_90 --offload-device-only -nogpuinc -w -O3 {flags} -Xcuda-ptxas -v \
         -DVALUES={values} -DATTRIBUTE='{attribute}' -c $FIXTURES/counters/registers.cu -o a.cubin 2>&1 |
         sed -n \"/entry function 'crowded'/,/Used/p\""
    ));
    [" registers", " bytes spill stores"].map(|unit| {
        let (before, _) = outcome.stdout.split_once(unit).unwrap();
        before.rsplit(' ').next().unwrap().parse().unwrap()
    })
}

#[test]
fn a_cuda_kernel_still_fits_a_block_of_1024_threads() {
    let sandbox = Sandbox::llvm(23);
    assert!((56..=64).contains(&usage(&sandbox, 50, "", "")[0]));
    assert!(usage(&sandbox, 50, "", COVERAGE)[0] <= 64);
}

#[test]
fn a_cuda_kernel_keeps_its_two_blocks_unless_it_would_spill_much() {
    let sandbox = Sandbox::llvm(23);
    let usage = |values, flags| usage(&sandbox, values, "launch_bounds(512)", flags);
    // Two blocks of 512 threads share 65,536 registers.
    for (values, keeps_two) in [(38, true), (50, false)] {
        assert!(usage(values, "")[0] <= 64);
        let [registers, spilled] = usage(values, COVERAGE);
        assert_eq!(registers <= 64, keeps_two, "{values}: {registers}");
        assert!(spilled <= 32, "{values}: {spilled}");
    }
}

#[test]
fn older_nvidia_gpus_get_code_that_assembles() {
    let sandbox = Sandbox::llvm(23);
    sandbox.write("a.cu", KERNEL);
    for mode in ["wave", "fast", "hit"] {
        sandbox.run(&format!(
            "gpu-pgo cc --counters={mode} --sample=2 clang++ --offload-arch=sm_60 --offload-device-only -nogpuinc \
             -w -O2 -g {PGO} -c a.cu -o a.cubin; grep -q counters={mode} a.cubin"
        ));
    }
}

/// A kernel with this loop body, counted by `fast`, as PTX and as AMD's assembly.
fn assembly(body: &str) -> [String; 2] {
    let sandbox = Sandbox::llvm(23);
    let source = format!(
        "__attribute__((global)) void kernel(int *values, short *scale, int count) {{
           int sum = 0;
           #pragma nounroll
           for (int i = 0; i < count; i++) {{ {body} }}
           *values = sum;
         }}"
    );
    [("a.cu", "sm_90"), ("a.hip", "gfx90a -nogpulib")].map(|(file, gpu)| {
        sandbox.write(file, &source);
        let command = format!(
            "gpu-pgo cc clang++ --offload-arch={gpu} --offload-device-only -nogpuinc -w -O2 {PGO} -S {file} -o -"
        );
        sandbox.run(&command).stdout
    })
}

#[test]
fn a_load_that_never_changes_still_leaves_its_loop() {
    let listings = assembly("sum += values[i] * scale[values[0]]; if (sum > 99) sum /= 7;");
    for (listing, load) in listings.iter().zip(["ld.global.s16", "global_load_sshort"]) {
        let (before, rest) = listing.split_once("Loop").unwrap();
        assert!(before.contains(load) && !rest.contains(load), "{listing}");
    }
}

#[test]
fn a_choice_by_one_bit_is_counted_in_registers() {
    for condition in ["sum & 1", "sum < 0"] {
        let body = format!("sum += values[i]; sum = {condition} ? sum >> 1 ^ 77 : sum >> 1;");
        for listing in assembly(&body) {
            let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
            let code = String::from_iter(listing.lines().filter(is_instruction));
            assert!(code.contains("__gpu_pgo_copies"), "{listing}");
            assert!(!code.contains("__profc_"), "{listing}");
        }
    }
}
