//! Random kernels as CUDA. They are built and judged here, and run on a machine that needs only
//! NVIDIA's driver. `docs/counters.md` has the commands.

use super::build::Build;
use super::build::Instrumentation::{self, FrontEnd, Ir};
use super::choice::{self, setting};
use super::findings::Findings;
use super::program::Program;
use super::trial::{Compiler, Trial};
use gpu_pgo_tests_host::{fixture, workspace};
use std::fs;
use std::path::PathBuf;

const KINDS: [Instrumentation; 2] = [FrontEnd, Ir];
const MODES: &[&str] = &["fast", "wave", "hit", "fast-sampled"];

/// It has `run.sh`, and a folder for each program.
fn bundle() -> PathBuf {
    workspace().join("target/random-cuda")
}

/// Calls `act` with a trial of each chosen program, and that program.
fn with_chosen(act: impl Fn(&mut Trial, &Program)) -> Findings {
    let (environment, gpu) = (setting("ENV", ""), setting("GPU", "sm_90"));
    let mut findings = Findings::default();
    let random = choice::seeds().map(|seed| (Program::random(seed), choice::flags(seed)));
    let fixed = [
        Program::shortcuts(),
        Program::histories(),
        Program::selects(),
    ]
    .map(|program| (program, "-O2"));
    for (program, flags) in random.chain(fixed) {
        let mut trial = Trial::new(&environment, &gpu, &program, Compiler::Clang(flags));
        act(&mut trial, &program);
        findings.add(&program, flags, trial);
    }
    findings
}

#[test]
#[ignore = "for a machine with an NVIDIA GPU"]
fn pack() {
    let _ = fs::remove_dir_all(bundle());
    let findings = with_chosen(|trial, program| {
        let folder = bundle().join(&program.name);
        fs::create_dir_all(&folder).unwrap();
        let numbers = (0..program.kernels).map(|number| format!("{number}\n"));
        fs::write(folder.with_extension("kernels"), String::from_iter(numbers)).unwrap();
        if trial.build_plainly() {
            fs::copy(trial.sandbox.path("plain"), folder.join("plain")).unwrap();
        }
        for build in KINDS
            .iter()
            .flat_map(|&kind| MODES.iter().map(move |mode| Build::new(kind, mode)))
        {
            if trial.build(&build) {
                fs::copy(trial.sandbox.path(&build.name), folder.join(&build.name)).unwrap();
            }
        }
    });
    findings.assert_no_faults();
    fs::copy(fixture("counters/random/run.sh"), bundle().join("run.sh")).unwrap();
}

#[test]
#[ignore = "for what the programs of `pack` left on a machine with an NVIDIA GPU"]
fn judge() {
    let results = setting("RESULTS", "target/random-cuda/results");
    let findings = with_chosen(|trial, program| {
        let folder = workspace().join(&results).join(&program.name);
        trial.leave_out_if_recorded_wrongly(&folder);
        if trial.has_kernels() {
            (KINDS.iter()).for_each(|&kind| trial.check_recorded(kind, MODES, &folder));
        }
    });
    findings.conclude();
}

/// Nothing runs. `sm_90` has `redux` and fast doubles, and `sm_75` has neither.
#[test]
fn ptxas_takes_random_kernels() {
    let (mut findings, program) = (Findings::default(), Program::random(2));
    assert!(program.text.contains("goto"));
    for (gpu, builds) in [
        ("sm_90", [(FrontEnd, "fast"), (FrontEnd, "hit")]),
        ("sm_75", [(Ir, "fast-sampled"), (Ir, "hit")]),
    ] {
        let mut trial = Trial::new("--llvm 23", gpu, &program, Compiler::Clang("-O3"));
        for (kind, mode) in builds {
            trial.build(&Build::new(kind, mode));
        }
        findings.add(&program, "-O3", trial);
    }
    findings.assert_no_faults();
}
