//! Seeded random kernels, whose results and counts must be the CPU's. `docs/counters.md` says how
//! to choose others.

mod profile;
mod trial;
mod writer;

use gpu_pgo_tests_host::{Sandbox, Toolchain, fixture};
use trial::Instrumentation::{self, FrontEnd, Ir};
use trial::{Compiler, Trial};
use writer::Extras;

const MODES: &[&str] = &["fast", "wave", "hit"];
const KERNELS_IN_A_PROGRAM: usize = 12;

pub struct Program {
    name: String,
    text: String,
    kernels: usize,
    extras: Extras,
    /// It must be right with counters even where the plain build is wrong.
    is_mended: bool,
}

impl Program {
    fn hard() -> Self {
        Self::fixed("hard", 10)
    }

    /// Nothing keeps hipRTC from dropping the vote in the last kernel, with counters or without.
    fn hard_without_votes() -> Self {
        Self::fixed("hard", 9)
    }

    fn fixed(name: &str, kernels: usize) -> Self {
        let file = fixture(&format!("counters/random/{name}.h"));
        Self {
            name: name.into(),
            text: std::fs::read_to_string(file).expect("a fixture"),
            kernels,
            extras: Extras::default(),
            is_mended: true,
        }
    }

    fn random(seed: u64) -> Self {
        let extras = Extras {
            cycles_with_two_entries: seed % 3 == 2,
            heap: seed % 11 == 10,
            tail_calls: seed % 5 == 3,
        };
        writer::program(seed, KERNELS_IN_A_PROGRAM, extras)
    }

    fn functions(&self) -> impl Iterator<Item = String> + use<> {
        let names = |number| ["function", "pure"].map(|kind| format!("{kind}{number}"));
        (0..self.kernels).flat_map(names)
    }
}

/// What has been tried, and what was wrong.
#[derive(Default)]
struct Tally {
    kernels: usize,
    left_out: usize,
    compared: usize,
    partly_uniform: usize,
    faults: Vec<String>,
}

impl Tally {
    fn add(&mut self, program: &Program, flags: &str, trial: Trial) {
        self.kernels += program.kernels;
        self.left_out += trial.left_out();
        self.compared += trial.compared;
        self.partly_uniform += trial.partly_uniform;
        if !trial.faults.is_empty() {
            let report = format!("{} ({flags}):\n{}", trial.keep(), trial.faults.join("\n"));
            eprintln!("{report}");
            self.faults.push(report);
        }
    }

    fn with_clang(
        &mut self,
        [environment, gpu, flags]: [&str; 3],
        program: &Program,
        builds: &[(Instrumentation, &[&str])],
    ) {
        let mut trial = Trial::new(environment, gpu, program, Compiler::Clang(flags));
        if trial.has_kernels() {
            builds
                .iter()
                .for_each(|&(kind, modes)| trial.check(kind, modes));
        }
        self.add(program, flags, trial);
    }

    fn with_hiprtc(&mut self, environment: &str, gpu: &str, program: &Program, compiler: Compiler) {
        let mut trial = Trial::new(environment, gpu, program, compiler);
        if trial.has_kernels() {
            trial.check_hiprtc();
        }
        self.add(program, "hipRTC", trial);
    }

    #[track_caller]
    fn conclude(&self) {
        println!(
            "{} functions' counts were compared with the CPU's",
            self.compared
        );
        println!(
            "{} kernels, {} left out because the plain build is wrong",
            self.kernels, self.left_out
        );
        assert!(self.faults.is_empty(), "{}", self.faults.join("\n\n"));
        assert!(
            self.left_out * 2 < self.kernels && self.compared > 0,
            "too little was tried"
        );
    }
}

fn setting(name: &str, default: &str) -> String {
    std::env::var(format!("GPU_PGO_TEST_{name}")).unwrap_or_else(|_| default.into())
}

/// Calls `try_program` with the environment, the GPU, and each seed that the settings choose.
fn try_chosen(try_program: impl Fn(&mut Tally, &str, &str, u64)) {
    let number = |name, default| setting(name, default).parse::<u64>().expect(name);
    let (environment, gpu) = (setting("ENV", ""), setting("GPU", "gfx90a"));
    let programs = number("KERNELS", "24").div_ceil(KERNELS_IN_A_PROGRAM as u64);
    let mut tally = Tally::default();
    for seed in (number("SEED", "0")..).take(programs as usize) {
        try_program(&mut tally, &environment, &gpu, seed);
    }
    tally.conclude();
}

#[test]
#[ignore = "long: `cargo xtask matrix` runs it"]
fn chosen() {
    const FLAGS: [&str; 7] = ["-O2", "-O3", "-O2 -fgpu-rdc", "-O3", "-O1", "-O3 -g", "-Os"];
    try_chosen(|tally, environment, gpu, seed| {
        let sampled = format!("{}-sampled", MODES[seed as usize / 2 % MODES.len()]);
        let flags = FLAGS[seed as usize % FLAGS.len()];
        tally.with_clang(
            [environment, gpu, flags],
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
    let (mut tally, builds) = (Tally::default(), [(FrontEnd, MODES), (Ir, MODES)]);
    tally.with_clang([&environment, &gpu, "-O2"], &Program::hard(), &builds);
    tally.conclude();
}

#[test]
#[ignore = "long: `cargo xtask matrix` runs it"]
fn chosen_through_hiprtc() {
    try_chosen(|tally, environment, gpu, seed| {
        tally.with_hiprtc(environment, gpu, &Program::random(seed), Compiler::Hiprtc);
    });
}

#[test]
fn every_mode_counts_like_the_cpu_and_fast_has_the_uniform_counts_of_wave() {
    let mut tally = Tally::default();
    let program = Program::random(0);
    tally.with_clang(
        ["--llvm 23", "gfx90a", "-O2"],
        &program,
        &[(FrontEnd, MODES)],
    );
    tally.with_clang(
        ["--llvm 23", "gfx1100", "-O3 -fgpu-rdc"],
        &program,
        &[(Ir, MODES)],
    );
    tally.conclude();
    assert!(tally.partly_uniform >= program.kernels);
}

#[test]
fn cycles_with_two_entries_count_like_the_cpu() {
    let (mut tally, program) = (Tally::default(), Program::random(2));
    assert!(program.text.contains("goto"));
    tally.with_clang(
        ["--llvm 22 --rocm 7.2", "gfx942", "-O3"],
        &program,
        &[(FrontEnd, &["fast"])],
    );
    tally.conclude();
}

/// Kernel 6 of this program has a uniform branch in a divergent loop, and the same one after it.
#[test]
fn clang_19_reuses_no_comparison_from_inside_a_loop() {
    let (mut tally, setup) = (Tally::default(), ["--llvm 19", "gfx90a", "-O3 -g"]);
    tally.with_clang(setup, &Program::random(33), &[(FrontEnd, &["fast"])]);
    tally.conclude();
}

#[test]
fn the_hard_kernels_are_right_with_rocm_7() {
    let (mut tally, setup) = (Tally::default(), ["--llvm 22 --rocm 7.2", "gfx942", "-O3"]);
    tally.with_clang(setup, &Program::hard(), &[(FrontEnd, MODES)]);
    tally.conclude();
}

#[test]
fn the_hard_kernels_are_right_in_waves_of_64_on_rdna() {
    let (mut tally, setup) = (Tally::default(), ["--llvm 23", "gfx1100-wave64", "-O2"]);
    tally.with_clang(
        setup,
        &Program::hard(),
        &[(FrontEnd, &["hit", "fast-sampled"])],
    );
    tally.conclude();
}

/// Counters in the allocator make it spill, and LLVM 19 then loses what it returns.
#[test]
fn the_hard_kernels_are_right_with_an_old_back_end() {
    let (mut tally, setup) = (Tally::default(), ["--llvm 19", "gfx90a", "-O2"]);
    tally.with_clang(
        setup,
        &Program::hard(),
        &[(FrontEnd, &["fast"]), (Ir, &["wave"])],
    );
    tally.conclude();
}

/// With 16 bits it takes 128 KiB of code, and minutes to compile.
#[test]
fn a_function_with_long_branches_returns() {
    let (mut tally, flags) = (Tally::default(), "-O2 -mllvm -amdgpu-s-branch-bits=9");
    let (setup, program) = (["--llvm 23", "gfx1100", flags], Program::fixed("long", 1));
    tally.with_clang(setup, &program, &[(FrontEnd, &["wave"])]);
    tally.conclude();
}

#[test]
fn hiprtc_counts_like_the_cpu_with_each_rocm() {
    let mut tally = Tally::default();
    for (environment, gpu) in [
        ("--rocm 6.3", "gfx90a"),
        ("--rocm 6.4", "gfx1100"),
        ("--llvm 22 --rocm 7.2", "gfx942"),
    ] {
        tally.with_hiprtc(
            environment,
            gpu,
            &Program::hard_without_votes(),
            Compiler::Hiprtc,
        );
    }
    tally.conclude();
}

/// No ROCm that can be set up has a compiler with raw version 9, or one that counts through calls.
#[test]
fn hiprtcs_options_suit_the_oldest_and_the_newest_compiler() {
    let mut tally = Tally::default();
    for environment in ["--llvm 18", "--llvm 23"] {
        tally.with_hiprtc(
            environment,
            "gfx90a",
            &Program::hard_without_votes(),
            Compiler::Clang("-O3"),
        );
    }
    tally.conclude();
}

#[test]
fn counting_changes_no_result_of_opencl_source() {
    let outcome = Sandbox::new(Toolchain::with("--rocm 6.4")).run(
        r#"clang++ "$FIXTURES/opencl/opencl.cpp" -lOpenCL -o host
           gpu-pgo run --emulate gfx90a -- ./host source "$FIXTURES/counters/random/exits.cl" release"#,
    );
    assert_eq!(outcome.stdout, "correct\n");
}
