//! Runs trials, and gathers what they find.

use super::build::Instrumentation;
use super::program::Program;
use super::trial::{Compiler, Trial};

/// What has been tried, and what was wrong.
#[derive(Default)]
pub struct Findings {
    kernels: usize,
    left_out: usize,
    compared: usize,
    pub partly_uniform: usize,
    faults: Vec<String>,
}

impl Findings {
    pub fn add(&mut self, program: &Program, flags: &str, trial: Trial) {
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

    pub fn with_clang(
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

    pub fn with_hiprtc(
        &mut self,
        environment: &str,
        gpu: &str,
        program: &Program,
        compiler: Compiler,
    ) {
        let mut trial = Trial::new(environment, gpu, program, compiler);
        if trial.has_kernels() {
            trial.check_hiprtc();
        }
        self.add(program, "hipRTC", trial);
    }

    #[track_caller]
    pub fn assert_no_faults(&self) {
        assert!(self.faults.is_empty(), "{}", self.faults.join("\n\n"));
    }

    /// Fails at any fault, and if too little was compared.
    #[track_caller]
    pub fn conclude(&self) {
        println!(
            "{} functions' counts were compared with the CPU's",
            self.compared
        );
        println!(
            "{} kernels, {} left out because the plain build is wrong",
            self.kernels, self.left_out
        );
        self.assert_no_faults();
        assert!(
            self.left_out * 2 < self.kernels && self.compared > 0,
            "too little was tried"
        );
    }
}
