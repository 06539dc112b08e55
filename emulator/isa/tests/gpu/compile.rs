//! Compiles kernels for the GPU and for the CPU, and loads them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gpu_pgo_isa::chips::{CHIPS, Chip, GFX90A, GFX942, GFX950, GFX1100};
use gpu_pgo_isa::rig::{Gpu, bytes, words};
use object::{Object, ObjectSection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub chip: &'static Chip,
    pub lanes: usize,
}

impl Target {
    /// Each row of the table of chips, with its usual waves.
    pub fn every_chip() -> [Self; CHIPS.len()] {
        CHIPS.map(|chip| Self {
            chip,
            lanes: chip.wave_size() as usize,
        })
    }
}

pub const CDNA2: Target = Target {
    chip: &GFX90A,
    lanes: 64,
};
pub const CDNA3: Target = Target {
    chip: &GFX942,
    lanes: 64,
};
pub const CDNA4: Target = Target {
    chip: &GFX950,
    lanes: 64,
};
pub const RDNA: Target = Target {
    chip: &GFX1100,
    lanes: 32,
};
pub const RDNA_WAVE64: Target = Target {
    chip: &GFX1100,
    lanes: 64,
};

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/kernels")
        .join(name)
}

fn tool(name: &str) -> Command {
    gpu_pgo_tests_host::Toolchain::without_commands("--llvm 23").command(name)
}

/// Runs a command that takes `-o`, and returns what it wrote there.
fn output_of(command: &mut Command) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("output");
    succeed(command.arg("-o").arg(&path));
    fs::read(path).unwrap()
}

fn succeed(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// The machine code of an assembly text.
pub fn assemble(target: Target, text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.s");
    fs::write(&path, text).unwrap();
    let mut command = tool("llvm-mc");
    command
        .args(["--triple=amdgcn-amd-amdhsa", "--filetype=obj"])
        .arg(path);
    command
        .arg(format!("--mcpu={}", target.chip))
        .arg(format!("--mattr=+wavefrontsize{}", target.lanes));
    let object = output_of(&mut command);
    object::File::parse(&*object)
        .unwrap()
        .section_by_name(".text")
        .unwrap()
        .data()
        .unwrap()
        .to_vec()
}

/// A loaded code object.
pub struct Program {
    pub gpu: Gpu,
    symbols: HashMap<String, u64>,
}

impl Program {
    pub fn compile(target: Target, source: &Path, flags: &[&str]) -> Self {
        let mut command = tool("clang++");
        command.args([
            "-x",
            "hip",
            "-nogpuinc",
            "--offload-device-only",
            "--no-gpu-bundle-output",
        ]);
        command
            .arg(format!("--offload-arch={}", target.chip))
            .args(common_flags())
            .args(flags)
            .arg(source);
        if target.lanes != target.chip.wave_size() as usize {
            command.arg("-mwavefrontsize64");
        }
        let gpu = Gpu::new(target.chip);
        let symbols = gpu.load(&output_of(&mut command));
        Self { gpu, symbols }
    }

    pub fn kernel(&self, name: &str) -> u64 {
        self.symbols[&format!("{name}.kd")]
    }
}

fn common_flags() -> [String; 5] {
    [
        "-std=c++17".to_owned(),
        "-fwrapv".to_owned(),
        "-w".to_owned(),
        "-ffp-contract=off".to_owned(),
        format!("-I{}", source("").display()),
    ]
}

/// Compiles a source for the CPU, and runs it with words on its standard input and output.
pub fn run_on_cpu(source: &Path, input: &[u64]) -> Vec<u64> {
    let folder = tempfile::tempdir().unwrap();
    let (program, input_path) = (folder.path().join("program"), folder.path().join("input"));
    let mut command = tool("clang++");
    command
        .args(["-x", "c++", "-Xclang", "-ffloat16-excess-precision=none"])
        .args(common_flags());
    succeed(command.arg(source).arg("-o").arg(&program));
    fs::write(&input_path, bytes(input)).unwrap();
    words(&succeed(
        Command::new(program).stdin(fs::File::open(input_path).unwrap()),
    ))
}
