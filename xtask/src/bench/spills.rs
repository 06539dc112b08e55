//! How many of rocPRIM's and rocRAND's kernels spill registers only when they are counted.

use super::compile::{AMD, COVERAGE, MODES};
use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::workspace;
use crate::process::output_of;
use crate::setup::extras::Extra;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

const UNITS: [(&str, &str); 2] = [
    ("rocPRIM", "examples/rocprim/primitives.hip"),
    ("rocRAND", "benchmarks/kernels/generators.hip"),
];

/// Whether each kernel spills, from the notes of its code object. A kernel's name comes before its spills.
fn spills(notes: &str) -> BTreeMap<String, bool> {
    let (mut kernels, mut kernel) = (BTreeMap::new(), "");
    for (key, value) in notes.lines().filter_map(|line| line.split_once(':')) {
        if key.trim() == ".name" {
            kernel = value.trim();
        } else if key.ends_with("gpr_spill_count") {
            *kernels.entry(kernel.into()).or_default() |= value.trim() != "0";
        }
    }
    kernels
}

pub fn run(choice: Choice) -> Result<()> {
    let (environment, headers) = (Environment::prepare(choice)?, Extra::Rocrand.set_up()?);
    let scratch = tempfile::tempdir()?;
    let measure = |compiler: &str, source: &str| -> Result<_> {
        let script = format!(
            "{compiler} -O3 -w --offload-device-only {AMD} -isystem \"$RAND_INCLUDE_PATH\" -c \"$0\" -o image
             llvm-readelf --notes image"
        );
        let mut bash = environment.command("bash");
        bash.current_dir(&scratch).envs(headers.clone());
        let notes = output_of(bash.args(["-ec", &script]).arg(workspace().join(source)))?;
        Ok(spills(&notes))
    };
    println!(
        "Kernels that spill on gfx942: in the plain build, and only with coverage in each mode.\n"
    );
    println!("| Unit | Kernels | Plain | {} |", MODES.join(" | "));
    println!("| --- |{}", " ---: |".repeat(2 + MODES.len()));
    for (name, source) in UNITS {
        let plain = measure("clang++", source)?;
        let spilling = plain.values().filter(|&&spills| spills).count();
        print!("| {name} | {} | {spilling} |", plain.len());
        for mode in MODES {
            let compiler = format!("gpu-pgo cc --counters={mode} clang++ {COVERAGE}");
            let counted = measure(&compiler, source)?;
            ensure!(counted.keys().eq(plain.keys()), "the kernels differ");
            let pairs = plain.values().zip(counted.values());
            print!(
                " {} |",
                pairs.filter(|&pair| pair == (&false, &true)).count()
            );
        }
        println!();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_spills_if_either_kind_of_register_does() {
        let kernel = |name, scalar, vector| {
            format!(
                "      - .name: argument\n    .name: {name}\n    .sgpr_spill_count: {scalar}\n    .vgpr_spill_count: {vector}\n"
            )
        };
        let notes = kernel("a", 10, 0) + &kernel("b", 0, 0) + &kernel("c", 0, 2);
        let expected = [("a", true), ("b", false), ("c", true)];
        assert_eq!(
            spills(&notes),
            expected.map(|(name, it)| (name.into(), it)).into()
        );
    }
}
