//! Seeded random kernels, whose results and counts must be the CPU's. `docs/counters.md` says how
//! to choose others.

mod build;
mod choice;
mod findings;
mod nvidia;
mod program;
mod trial;
mod writer;

use build::Instrumentation::{FrontEnd, Ir};
use build::MODES;
use choice::setting;
use findings::Findings;
use gpu_pgo_tests_host::{Sandbox, Toolchain};
use program::Program;
use trial::Compiler;

/// Calls `try_program` with the environment, the GPU, and each seed that the settings choose.
fn try_chosen(try_program: impl Fn(&mut Findings, &str, &str, u64)) {
    let (environment, gpu) = (setting("ENV", ""), setting("GPU", "gfx90a"));
    let mut findings = Findings::default();
    for seed in choice::seeds() {
        try_program(&mut findings, &environment, &gpu, seed);
    }
    findings.conclude();
}

#[test]
#[ignore = "long: `cargo xtask matrix` runs it"]
fn chosen() {
    try_chosen(|findings, environment, gpu, seed| {
        let sampled = format!("{}-sampled", MODES[seed as usize / 2 % MODES.len()]);
        findings.with_clang(
            [environment, gpu, choice::flags(seed)],
            &Program::random(seed),
            &[
                (FrontEnd, MODES),
                (Ir, MODES),
                ([FrontEnd, Ir][seed as usize % 2], &[&sampled]),
            ],
        );
    });
}

#[test]
#[ignore = "long: for a toolchain that is new"]
fn chosen_hard() {
    let (environment, gpu) = (setting("ENV", ""), setting("GPU", "gfx90a"));
    let (mut findings, builds) = (Findings::default(), [(FrontEnd, MODES), (Ir, MODES)]);
    findings.with_clang([&environment, &gpu, "-O2"], &Program::hard(), &builds);
    findings.with_clang([&environment, &gpu, "-O2"], &Program::shortcuts(), &builds);
    findings.with_clang([&environment, &gpu, "-O2"], &Program::histories(), &builds);
    findings.with_clang([&environment, &gpu, "-O2"], &Program::selects(), &builds);
    findings.conclude();
}

#[test]
#[ignore = "long: `cargo xtask matrix` runs it"]
fn chosen_through_hiprtc() {
    try_chosen(|findings, environment, gpu, seed| {
        findings.with_hiprtc(environment, gpu, &Program::random(seed), Compiler::Hiprtc);
    });
}

#[test]
fn every_mode_counts_like_the_cpu_and_fast_has_the_uniform_counts_of_wave() {
    let mut findings = Findings::default();
    let program = Program::random(0);
    findings.with_clang(
        ["--llvm 23", "gfx90a", "-O2"],
        &program,
        &[(FrontEnd, MODES)],
    );
    findings.with_clang(
        ["--llvm 23 --checked", "gfx1100", "-O3 -fgpu-rdc"],
        &program,
        &[(Ir, MODES)],
    );
    findings.conclude();
    assert!(findings.partly_uniform >= program.kernels);
}

#[test]
fn ticks_without_a_vote_have_the_uniform_counts_of_wave() {
    for program in [Program::shortcuts(), Program::histories()] {
        let mut findings = Findings::default();
        findings.with_clang(
            ["--llvm 23 --rocm 7.2", "gfx942", "-O2"],
            &program,
            &[(FrontEnd, MODES)],
        );
        findings.conclude();
        assert!(findings.partly_uniform >= program.kernels);
    }
}

#[test]
fn selects_have_the_uniform_counts_of_wave() {
    let (mut findings, program) = (Findings::default(), Program::selects());
    findings.with_clang(
        ["--llvm 23 --rocm 7.2", "gfx942", "-O2"],
        &program,
        &[(Ir, &["fast", "wave"])],
    );
    findings.conclude();
    assert!(findings.partly_uniform >= program.kernels);
}

#[test]
fn cycles_with_two_entries_count_like_the_cpu() {
    let (mut findings, program) = (Findings::default(), Program::random(2));
    assert!(program.text.contains("goto"));
    findings.with_clang(
        ["--llvm 22 --rocm 7.2", "gfx942", "-O3"],
        &program,
        &[(FrontEnd, &["fast"])],
    );
    findings.conclude();
}

#[test]
fn no_clang_reuses_a_comparison_from_inside_a_loop() {
    let (mut findings, setup) = (Findings::default(), ["--llvm 19", "gfx90a", "-O3 -g"]);
    findings.with_clang(
        setup,
        &Program::fixed("comparison", 1),
        &[(FrontEnd, &["fast"])],
    );
    findings.with_clang(
        ["--llvm 21 --rocm 7.2", "gfx942", "-O3"],
        &Program::fixed("later-comparison", 1),
        &[(FrontEnd, &["fast"])],
    );
    findings.conclude();
}

#[test]
fn the_hard_kernels_are_right_with_rocm_7() {
    let (mut findings, setup) = (
        Findings::default(),
        ["--llvm 22 --rocm 7.2", "gfx942", "-O3"],
    );
    findings.with_clang(setup, &Program::hard(), &[(FrontEnd, MODES)]);
    findings.conclude();
}

#[test]
fn the_hard_kernels_are_right_in_waves_of_64_on_rdna() {
    let (mut findings, setup) = (
        Findings::default(),
        ["--llvm 23 --checked", "gfx1100-wave64", "-O2"],
    );
    findings.with_clang(
        setup,
        &Program::hard(),
        &[(FrontEnd, &["hit", "fast-sampled"])],
    );
    findings.conclude();
}

/// Counters in the allocator make it spill, and LLVM 19 then loses what it returns.
#[test]
fn the_hard_kernels_are_right_with_an_old_back_end() {
    let (mut findings, setup) = (Findings::default(), ["--llvm 19", "gfx90a", "-O2"]);
    findings.with_clang(
        setup,
        &Program::hard(),
        &[(FrontEnd, &["fast"]), (Ir, &["fast", "wave"])],
    );
    findings.conclude();
}

/// With 16 bits it takes 128 KiB of code, and minutes to compile.
#[test]
fn a_function_with_long_branches_returns() {
    let (mut findings, flags) = (Findings::default(), "-O2 -mllvm -amdgpu-s-branch-bits=9");
    let (setup, program) = (["--llvm 23", "gfx1100", flags], Program::fixed("long", 1));
    findings.with_clang(setup, &program, &[(FrontEnd, &["wave"])]);
    findings.conclude();
}

#[test]
fn hiprtc_counts_like_the_cpu_with_each_rocm() {
    let mut findings = Findings::default();
    for (environment, gpu) in [
        ("--rocm 6.3", "gfx90a"),
        ("--rocm 6.4", "gfx1100"),
        ("--llvm 22 --rocm 7.2", "gfx942"),
    ] {
        findings.with_hiprtc(
            environment,
            gpu,
            &Program::hard_without_votes(),
            Compiler::Hiprtc,
        );
    }
    findings.conclude();
}

/// No ROCm that can be set up has a compiler with raw version 9, or one that counts through calls.
#[test]
fn hiprtcs_options_suit_the_oldest_and_the_newest_compiler() {
    let mut findings = Findings::default();
    for environment in ["--llvm 18", "--llvm 23"] {
        findings.with_hiprtc(
            environment,
            "gfx90a",
            &Program::hard_without_votes(),
            Compiler::Clang("-O3"),
        );
    }
    findings.conclude();
}

#[test]
fn counting_changes_no_result_of_opencl_source() {
    let outcome = Sandbox::new(Toolchain::with("--rocm 6.4")).run(
        r#"clang++ "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host
           gpu-pgo run --emulate gfx90a -- ./host source "$FIXTURES/counters/random/exits.cl" release"#,
    );
    assert_eq!(outcome.stdout, "correct\n");
}
