//! What the runtime costs on the host: a drain beside LLVM's `profile_rocm`, an idle process, and size.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::{entries, workspace};
use crate::process::output_of;
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;

const ROUNDS: usize = 21;

/// Functions in each image, and images.
const CASES: [(u32, u32); 5] = [
    (1_000, 1),
    (10_000, 1),
    (100_000, 1),
    (100, 1),
    (100, 1_000),
];

const BUILD: &str = r#"
echo 'extern "C" __attribute__((global)) void kernel() {}' >kernel.hip
clang++ -O2 -fprofile-instr-generate -c "$SOURCES/drain.cpp"
clang++ --hip-link -fprofile-instr-generate drain.o -o upstream
gpu-pgo cc clang++ --hip-link -fprofile-instr-generate drain.o -o ours
clang -w -O2 -c "$SOURCES/idle.c"
clang++ --hip-link -s -fprofile-instr-generate idle.o -o idle-upstream
clang++ -s -fprofile-instr-generate idle.o -L"$HIP_LIB_PATH" -lamdhip64 -o idle-plain
gpu-pgo cc clang++ -s -fprofile-instr-generate idle.o -L"$HIP_LIB_PATH" -lamdhip64 -o idle-ours
"#;

struct Bench<'a> {
    environment: Environment,
    directory: &'a Path,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Bench<'_> {
    fn shell(&self, script: &str) -> Result<String> {
        let mut shell = self.environment.command("bash");
        shell.env("SOURCES", workspace().join("benchmarks/host"));
        output_of(shell.args(["-ec", script]).current_dir(self.directory))
    }

    fn numbers(&self, script: &str) -> Result<Vec<f64>> {
        let text = self.shell(script)?;
        Ok(text
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()?)
    }

    /// Without unit ids the image has no shadows, so upstream takes its HSA pass, the faster one.
    /// Upstream has no launch values, so ours are left out.
    fn build_image(&self, functions: u32) -> Result<String> {
        self.shell(&format!(
            "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj \
               --defsym=FUNCTIONS={functions} \"$SOURCES/functions.s\" -o functions.o
             gpu-pgo cc --counters=wave --no-values clang++ --offload-arch=gfx90a -O2 \
               -fprofile-instr-generate --offload-device-only --no-gpu-bundle-output \
               -nogpuinc -nogpulib -fuse-cuid=none -Xoffload-linker functions.o kernel.hip -o image"
        ))
    }

    /// The program's three figures, and the size of one of the device files that it left.
    fn drain(&self, program: &str, images: u32) -> Result<(Vec<f64>, u64)> {
        let figures = self.numbers(&format!(
            "rm -rf out; LLVM_PROFILE_FILE=out/a.profraw gpu-pgo emulate --large-bar -- ./{program} image {images}"
        ))?;
        let mut files = entries(&self.directory.join("out"))?;
        files.retain(|file| !file.ends_with("a.profraw"));
        ensure!(
            files.len() == images as usize,
            "{program} left {} device files",
            files.len()
        );
        Ok((figures, fs::metadata(&files[0])?.len()))
    }

    fn drains(&self) -> Result<()> {
        println!(
            "One drain on the emulator, median of {ROUNDS}. Times are in ms, with the emulator's copying in brackets.\n"
        );
        println!(
            "| Functions | Images | `profile_rocm` | gpu-pgo | Ratio | Ratio without copying | One profile, KiB | Peak extra memory, KiB |"
        );
        println!("| --- | --- | --- | --- | --- | --- | --- | --- |");
        for (functions, images) in CASES {
            self.build_image(functions)?;
            let (mut runs, mut size) = ([Vec::new(), Vec::new()], 0);
            // They take turns, so that a change in the machine's load meets both.
            for _ in 0..ROUNDS {
                let (theirs, ours) = (self.drain("upstream", images)?, self.drain("ours", images)?);
                ensure!(
                    theirs.1 == ours.1,
                    "the two wrote profiles of different sizes"
                );
                size = ours.1 / 1024;
                runs[0].push(theirs.0);
                runs[1].push(ours.0);
            }
            let [[theirs, their_copying, _], [ours, our_copying, memory]] = runs.map(|runs| {
                [(0, 1000.0), (1, 1000.0), (2, 1.0)]
                    .map(|(index, unit)| median(runs.iter().map(|run| run[index] / unit).collect()))
            });
            println!(
                "| {functions} | {images} | {theirs:.1} ({their_copying:.1}) | {ours:.1} ({our_copying:.1}) | {:.2} | {:.2} | {size} | {memory} |",
                ours / theirs,
                (ours - our_copying) / (theirs - their_copying),
            );
        }
        Ok(())
    }

    fn idle(&self) -> Result<()> {
        let times = self.numbers("for _ in $(seq 101); do ./idle-ours; done")?;
        println!(
            "\nA process that links HIP and never uses it spends {} µs of CPU time in the runtime (median of 101).",
            median(times)
        );
        let size = |name| anyhow::Ok(fs::metadata(self.directory.join(name))?.len() / 1024);
        let plain = size("idle-plain")?;
        let (ours, theirs) = (size("idle-ours")? - plain, size("idle-upstream")? - plain);
        println!(
            "The runtime adds {ours} KiB to a stripped program, and `profile_rocm` {theirs} KiB."
        );
        Ok(())
    }
}

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let bench = Bench {
        environment: Environment::prepare(Choice::default())?,
        directory: scratch.path(),
    };
    bench.shell(BUILD)?;
    bench.drains()?;
    bench.idle()
}
