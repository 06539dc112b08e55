//! Checks the modes' profiles against each other.

use super::plan::{PROGRAMS, device_profile, round_folder};
use crate::environment::Environment;
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(PartialEq)]
struct Function {
    totals: Vec<u64>,
    uniform: Vec<u64>,
}

impl Function {
    fn ran(&self) -> bool {
        self.totals.iter().any(|&count| count > 0)
    }
}

fn read(environment: &Environment, folder: &Path) -> Result<BTreeMap<String, Function>> {
    let path = device_profile(folder)?;
    // The listing is in the order of the records.
    let listing = output_of(
        environment
            .command("llvm-profdata")
            .args(["show", "--all-functions"])
            .arg(&path),
    )?;
    let lines: Vec<&str> = listing.lines().map(str::trim).collect();
    let mut names = lines
        .windows(2)
        .filter(|pair| pair[1].starts_with("Hash:"))
        .map(|pair| pair[0]);
    let mut functions = BTreeMap::new();
    for profile in gpu_pgo_profraw::decode(&std::fs::read(&path)?) {
        let (_, profile) = profile?;
        for record in profile.functions() {
            let name = names
                .next()
                .context("llvm-profdata lists too few functions")?;
            let totals = profile.counts(&record);
            let uniform = profile.uniform_counts(&record).unwrap_or_default();
            functions.insert(
                name.trim_end_matches(':').to_owned(),
                Function { totals, uniform },
            );
        }
    }
    Ok(functions)
}

/// Fails if totals differ, or what ran. Which lanes run together is up to NVIDIA's scheduler, so
/// uniform counts that differ are only listed.
pub fn check(environment: &Environment, results: &Path) -> Result<()> {
    let mut wrong = Vec::new();
    for kind in ["pgo", "cov"] {
        for program in PROGRAMS {
            let read = |mode: &str, round| {
                read(
                    environment,
                    &round_folder(results, program, &format!("{kind}-{mode}"), round),
                )
            };
            let (wave, fast, hit) = (
                read("wave", "counts-1")?,
                read("fast", "counts-1")?,
                read("hit", "counts-1")?,
            );
            let (wave_again, fast_again) = (read("wave", "counts-2")?, read("fast", "counts-2")?);
            let (mut equal, mut racing, mut other_uniform) = (0, 0, 0);
            for (name, exact) in &wave {
                let lacking = || format!("the builds of {program} differ in having {name}");
                let [fast, hit, wave_again, fast_again] = [&fast, &hit, &wave_again, &fast_again]
                    .map(|all| all.get(name).with_context(lacking));
                let (fast, hit) = (fast?, hit?);
                // CUB's blocks poll each other, as often as their timing has it.
                if exact.totals != wave_again?.totals || fast.totals != fast_again?.totals {
                    racing += 1;
                } else if exact.totals != fast.totals || exact.ran() != hit.ran() {
                    wrong.push(format!(
                        "{kind} {name}: wave {:?}, fast {:?}, hit {:?}",
                        exact.totals, fast.totals, hit.totals
                    ));
                } else if exact.uniform != fast.uniform {
                    other_uniform += 1;
                    println!(
                        "  uniform counts of {name}: wave {:?}, fast {:?}",
                        exact.uniform, fast.uniform
                    );
                } else if exact.ran() {
                    equal += 1;
                }
            }
            println!(
                "{kind} {program}: of the functions that ran, {equal} agree in all modes, {other_uniform} in all \
                 but uniform counts, and {racing} vary from run to run"
            );
        }
    }
    ensure!(
        wrong.is_empty(),
        "the modes disagree:\n{}",
        wrong.join("\n")
    );
    Ok(())
}
