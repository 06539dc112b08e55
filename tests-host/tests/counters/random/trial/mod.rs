//! Runs one program's kernels on the CPU and on a GPU, and says where the two differ.

mod counts;

use super::build::{Build, Instrumentation, PGO};
use super::program::Program;
use crate::COVERAGE;
use crate::profile::Profile;
use gpu_pgo_contract::vendor::Vendor;
use gpu_pgo_tests_host::{Outcome, Sandbox, Toolchain};
use std::fs;
use std::path::Path;

/// A kernel that runs longer than this on a loaded machine is taken to hang.
const SECONDS_ALLOWED: u32 = 60;

const BUILD_FOR_HIPRTC: &str = "clang++ -w hiprtc.cpp -lhiprtc -lamdhip64 -o plain";

#[derive(Clone, Copy)]
pub enum Compiler<'a> {
    /// With these flags.
    Clang(&'a str),
    Hiprtc,
}

pub struct Trial<'a> {
    pub sandbox: Sandbox,
    program: &'a Program,
    compiler: Compiler<'a>,
    /// A processor, perhaps followed by `-wave64`.
    gpu: &'a str,
    /// The kernels that the plain build gets right, each with the checksum of its results.
    kernels: Vec<(usize, String)>,
    pub faults: Vec<String>,
    /// How many functions' counts were compared with the CPU's.
    pub compared: usize,
    /// How many of them had a counter that both whole and partial waves added to.
    pub partly_uniform: usize,
}

impl<'a> Trial<'a> {
    pub fn new(
        environment: &str,
        gpu: &'a str,
        program: &'a Program,
        compiler: Compiler<'a>,
    ) -> Self {
        let sandbox = Sandbox::new(Toolchain::with(environment));
        sandbox.write("functions.h", &program.text);
        let all = words(0..program.kernels);
        let expected = sandbox.run(&format!(
            r#"cp "$FIXTURES"/counters/random/* .
               clang++ -w {COVERAGE} cpu.cpp -o cpu && ./cpu {all}"#
        ));
        let mut trial = Self {
            kernels: expected
                .stdout
                .lines()
                .map(String::from)
                .enumerate()
                .collect(),
            sandbox,
            program,
            compiler,
            gpu,
            faults: Vec::new(),
            compared: 0,
            partly_uniform: 0,
        };
        if let Compiler::Hiprtc = compiler {
            trial.sandbox.run(BUILD_FOR_HIPRTC);
        }
        // No NVIDIA GPU is at hand to run the plain build.
        if !program.is_mended && !trial.is_for_nvidia() {
            trial.leave_out_wrong_kernels();
        }
        trial
    }

    /// The compiler's own faults are not ours. If it crashes, no kernel is left.
    fn leave_out_wrong_kernels(&mut self) {
        if matches!(self.compiler, Compiler::Clang(_)) && !self.build_plainly() {
            return self.kernels.clear();
        }
        let plain = format!("gpu-pgo emulate --gpus {} -- ./plain", self.processor());
        let wrong = self.wrong_kernels(&plain);
        (self.kernels).retain(|(kernel, _)| wrong.iter().all(|(other, _)| other != kernel));
    }

    /// The same for a run that was made elsewhere. Its counts are of all kernels, so all go or none.
    pub fn leave_out_if_recorded_wrongly(&mut self, folder: &Path) {
        if !self.are_right(&recorded(folder, "plain")) {
            self.kernels.clear();
        }
    }

    fn are_right(&self, printed: &str) -> bool {
        (printed.lines()).eq(self.kernels.iter().map(|(_, checksum)| checksum))
    }

    /// Builds the program as `plain`, and says whether it could.
    pub fn build_plainly(&self) -> bool {
        let built = self.sandbox.attempt(&format!("{} -o plain", self.clang()));
        if built.status != 0 {
            eprintln!(
                "{} does not build plainly: {}",
                self.program.name, built.stderr
            );
        }
        built.status == 0
    }

    pub fn has_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub fn left_out(&self) -> usize {
        self.program.kernels - self.kernels.len()
    }

    fn processor(&self) -> &str {
        self.gpu.trim_end_matches("-wave64")
    }

    fn is_for_nvidia(&self) -> bool {
        Vendor::of_processor(self.gpu) == Some(Vendor::Nvidia)
    }

    fn flags(&self) -> &str {
        match self.compiler {
            Compiler::Clang(flags) => flags,
            Compiler::Hiprtc => "",
        }
    }

    fn clang(&self) -> String {
        let (processor, flags) = (self.processor(), self.flags());
        if self.is_for_nvidia() {
            return format!(
                "clang++ -w --offload-arch={processor} {flags} -x cuda gpu.hip -lcudart_static -ldl -lrt -pthread"
            );
        }
        let wave = if processor == self.gpu {
            ""
        } else {
            "-mwavefrontsize64"
        };
        format!("clang++ -w -nogpuinc --offload-arch={processor} {wave} {flags} gpu.hip -lamdhip64")
    }

    /// Each with what went wrong. After a kernel that ends the process, the rest run in a new one.
    fn wrong_kernels(&self, command: &str) -> Vec<(usize, String)> {
        let (mut rest, mut wrong) = (&self.kernels[..], Vec::new());
        while !rest.is_empty() {
            let numbers = words(rest.iter().map(|(kernel, _)| *kernel));
            let Outcome {
                status,
                stdout,
                stderr,
            } = (self.sandbox).attempt(&format!("timeout {SECONDS_ALLOWED} {command} {numbers}"));
            for printed in stdout.lines() {
                let (kernel, expected) = rest.split_off_first().expect("a line for each kernel");
                if printed != expected {
                    wrong.push((*kernel, "computes something else".into()));
                }
            }
            match rest.split_off_first() {
                Some((kernel, _)) => {
                    let cause = stderr.lines().next().unwrap_or_default();
                    wrong.push((*kernel, format!("ends with {status}: {cause}")));
                }
                None => assert_eq!(status, 0, "{command}: {stderr}"),
            }
        }
        wrong
    }

    /// Nothing if the results are wrong.
    fn count(&mut self, name: &str, command: &str) -> Option<Profile> {
        let wrong = self.wrong_kernels(command);
        let faults = wrong
            .iter()
            .map(|(kernel, how)| format!("{name}: kernel{kernel} {how}"));
        self.faults.extend(faults);
        wrong
            .is_empty()
            .then(|| crate::profile(&self.sandbox, name))
    }

    /// With clang, that stands in for a ROCm whose compiler it is, and is given hipRTC's options.
    pub fn check_hiprtc(&mut self) {
        let run = format!(
            "gpu-pgo run --emulate {} --profiles hiprtc.out --",
            self.processor()
        );
        if let Compiler::Clang(_) = self.compiler {
            let build = format!("{} --offload-device-only -o kernels.hsaco", self.clang());
            self.sandbox.run(&format!(
                "{run} sh -c '{build} $HIPRTC_COMPILE_OPTIONS_APPEND'
                 {BUILD_FOR_HIPRTC}"
            ));
        }
        let command = format!("{run} ./plain");
        if let Some(profile) = self.count("hiprtc", &command) {
            let cpu = self.count_on_cpu("cpu", 1);
            self.compare("hiprtc", &profile, &cpu, Instrumentation::FrontEnd);
        }
    }

    /// Builds the program as `build.name`, and says whether it could.
    pub fn build(&mut self, build: &Build) -> bool {
        let Build {
            name, mode, period, ..
        } = build;
        let flags = match build.kind {
            Instrumentation::FrontEnd => COVERAGE,
            Instrumentation::Ir => PGO,
        };
        let built = self.sandbox.attempt(&format!(
            "gpu-pgo cc --counters={mode} --sample={period} {} {flags} -o {name}
             grep -q counters={mode} {name} || {{ echo in this mode >&2; false; }}",
            self.clang()
        ));
        if built.status != 0 {
            let fault = format!("{name} does not build: {}", built.stderr);
            self.faults.push(fault);
        }
        built.status == 0
    }

    /// Builds and runs the program in each of the modes, on the emulator.
    pub fn check(&mut self, kind: Instrumentation, modes: &[&str]) {
        self.check_runs(kind, modes, |trial, build| {
            let (name, processor) = (&build.name, trial.processor());
            let command = format!(
                "env LLVM_PROFILE_FILE={name}.out/host.profraw gpu-pgo emulate --gpus {processor} -- ./{name}"
            );
            trial.build(build).then(|| trial.count(name, &command))?
        });
    }

    /// The same for runs that were made elsewhere. Each has left what it printed in `NAME.txt` in
    /// the folder, and its profiles in `NAME.out/`.
    pub fn check_recorded(&mut self, kind: Instrumentation, modes: &[&str], folder: &Path) {
        self.check_runs(kind, modes, |trial, Build { name, .. }| {
            let printed = recorded(folder, name);
            if !trial.are_right(&printed) {
                let fault = format!("{name} prints {printed:?}, and the CPU {:?}", trial.kernels);
                trial.faults.push(fault);
                return None;
            }
            Some(Profile::of_devices(
                &folder.join(name).with_extension("out"),
            ))
        });
    }

    /// `run` gives a build's counts, unless it has noted a fault.
    fn check_runs(
        &mut self,
        kind: Instrumentation,
        modes: &[&str],
        run: impl Fn(&mut Self, &Build) -> Option<Profile>,
    ) {
        let mut exact = Vec::new();
        for build in modes.iter().map(|mode| Build::new(kind, mode)) {
            let Some(profile) = run(self, &build) else {
                continue;
            };
            let cpu = self.count_on_cpu(self.cpu_program(kind, build.mode), build.period);
            self.compare(&build.name, &profile, &cpu, kind);
            if build.mode != "hit" && build.period == 1 {
                exact.push(profile);
            }
        }
        if let [one, other] = &exact[..] {
            self.compare_exact_modes(one, other);
        }
    }

    /// Copies the sources and programs to where they outlast the test.
    pub fn keep(&self) -> String {
        let parent = env!("CARGO_TARGET_TMPDIR");
        let folder = format!("{parent}/random/{}-{}", self.program.name, self.gpu);
        (self.sandbox).run(&format!(
            "rm -rf '{folder}'; mkdir -p '{folder}'; cp -r . '{folder}'"
        ));
        folder
    }
}

/// What a program printed on another machine.
fn recorded(folder: &Path, name: &str) -> String {
    fs::read_to_string(folder.join(name).with_extension("txt")).unwrap_or_default()
}

fn words(numbers: impl Iterator<Item = usize>) -> String {
    String::from_iter(numbers.map(|number| format!(" {number}")))
}
