//! What each counter mode costs the compile of device code: CPU time, peak memory and code size.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::workspace;
use crate::process::output_of;
use anyhow::{Context, Result};
use std::fs;
use std::path::PathBuf;

pub(super) const MODES: [&str; 3] = ["fast", "hit", "wave"];
/// rocPRIM and CUB lie among the system headers.
pub(super) const COVERAGE: &str =
    "-fprofile-instr-generate -fcoverage-mapping -Xclang -mllvm -Xclang -system-headers-coverage";
pub(super) const AMD: &str = "-x hip --offload-arch=gfx942 --no-gpu-bundle-output";
const NVIDIA: &str = "-x cuda --offload-arch=sm_90";

/// What a kernel is made of. `#` stands for the piece's number.
const PIECES: [(&str, usize, &str); 3] = [
    (
        "loops",
        10,
        "for (int i = 0; i < n; i++) a = a * (2 * # + 3) + words[i];",
    ),
    (
        "branches",
        30,
        "if (a >> # % 31 & 1) words[a % 1024 + #] = a; a = a * 33 + n;",
    ),
    (
        "cases",
        30,
        "case #: a = a * (2 * # + 3) + words[#]; break;",
    ),
];

struct Unit {
    name: String,
    source: PathBuf,
    flags: String,
}

/// One kernel, of so many such pieces.
fn kernel(piece: &str, count: usize) -> String {
    let pieces = (0..count).map(|number| piece.replace('#', &number.to_string()) + "\n");
    let mut body = String::from_iter(pieces);
    if piece.starts_with("case") {
        body = format!("for (int i = 0; i < n; i++) switch (words[i] ^ a % 4) {{\n{body}}}");
    }
    format!(
        "__attribute__((global)) void kernel(unsigned *words, int n) {{
           int lane = __builtin_amdgcn_workitem_id_x();
           unsigned a = words[lane];
           {body}
           words[lane] = a;
         }}"
    )
}

/// Of the units that have `only` in their names.
pub fn run(only: &str) -> Result<()> {
    let environment = Environment::prepare(Choice::default())?;
    let scratch = tempfile::tempdir()?;
    let real = [
        ("rocPRIM", "examples/rocprim/primitives.hip", AMD),
        ("CUB", "benchmarks/kernels/cub.cu", NVIDIA),
        ("shapes", "benchmarks/kernels/shapes.cu", NVIDIA),
    ];
    let mut units = Vec::from(real.map(|(name, file, flags)| Unit {
        name: name.into(),
        source: workspace().join(file),
        flags: flags.into(),
    }));
    for (kind, fewest, piece) in PIECES {
        for count in [fewest, 10 * fewest] {
            let source = scratch.path().join(format!("{count}-{kind}.hip"));
            fs::write(&source, kernel(piece, count))?;
            units.push(Unit {
                name: format!("{count} {kind}"),
                source,
                flags: format!("{AMD} -nogpuinc -nogpulib"),
            });
        }
    }
    units.retain(|unit| unit.name.contains(only));

    // CPU seconds, MiB at the peak, and KiB of code.
    let measure = |compiler: &str, unit: &Unit| -> Result<[f64; 3]> {
        let script = format!(
            "command time -f '%U %S %M' -o usage {compiler} -O3 -w --offload-device-only {} -c \"$0\" -o image
             cat usage
             llvm-size -A image | awk '$1 ~ /^\\.text/ {{ bytes += $2 }} END {{ print bytes }}'",
            unit.flags
        );
        let mut bash = environment.command_with_cub("bash");
        let printed = output_of(
            bash.current_dir(&scratch)
                .args(["-ec", &script])
                .arg(&unit.source),
        )?;
        let numbers = printed.split_whitespace().map(str::parse);
        let numbers: Vec<f64> = numbers.collect::<Result<_, _>>()?;
        let [user, system, memory, code] = *numbers.as_array().context("four figures")?;
        Ok([user + system, memory / 1024.0, code / 1024.0])
    };
    println!(
        "The device's half of a compile with coverage. The plain build has CPU seconds, MiB at the peak and"
    );
    println!("KiB of code, and each mode has multiples of those.\n");
    println!("| Unit | Plain | {} |", MODES.join(" | "));
    println!("| --- |{}", " ---: |".repeat(1 + MODES.len()));
    for unit in &units {
        let plain @ [seconds, memory, code] = measure("clang++", unit)?;
        print!("| {} | {seconds:.2}, {memory:.0}, {code:.0} |", unit.name);
        for mode in MODES {
            let compiler = format!("gpu-pgo cc --counters={mode} clang++ {COVERAGE}");
            let counted = measure(&compiler, unit)?;
            let [seconds, memory, code] = [0, 1, 2].map(|figure| counted[figure] / plain[figure]);
            print!(" {seconds:.1}, {memory:.1}, {code:.1} |");
        }
        println!();
    }
    Ok(())
}
