//! `cargo xtask bench pgo`: what a profile gains. `benchmarks/pgo/run.sh` measures, and this reports.

use crate::choice;
use crate::environment::Environment;
use crate::folders::{entries, target_folder, workspace};
use crate::process;
use crate::setup::extras::Extra;
use anyhow::{Context, Result, bail, ensure};
use gpu_pgo_contract::vendor::Vendor;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Builds may round differently, for instance by fusing a multiplication with another addition.
const DIGEST_TOLERANCE: f64 = 1e-5;
const PLAIN: &str = "plain";

#[derive(clap::Args)]
pub struct Options {
    /// An AMD GPU to emulate, or this machine's NVIDIA GPU, such as sm_90
    #[arg(default_value = "gfx942")]
    target: String,
    /// Also try each use that LLVM makes of a profile alone
    #[arg(long)]
    passes: bool,
    /// Run nothing, and print the RESULTS of benchmarks/pgo/run.sh on another machine
    #[arg(long, value_name = "RESULTS")]
    report: Option<PathBuf>,
    #[command(flatten)]
    choice: choice::Options,
}

pub fn run(options: Options) -> Result<()> {
    if let Some(results) = options.report {
        return report(&results);
    }
    let benchmarks = workspace().join("benchmarks");
    let results = target_folder()?.join("bench-pgo").join(&options.target);
    let environment = Environment::prepare(options.choice.choice())?;
    let mut script = environment.command(benchmarks.join("pgo/run.sh"));
    let mut sources = entries(&benchmarks.join("pgo"))?;
    match Vendor::of_processor(&options.target) {
        Some(Vendor::Amd) => _ = script.envs(Extra::Rocrand.set_up()?),
        Some(Vendor::Nvidia) => sources.extend(entries(&benchmarks.join("kernels"))?),
        None => bail!("`{}` is not the name of a GPU", options.target),
    }
    sources.retain(|path| path.extension().is_some_and(|ending| ending == "cu"));
    script.env("PASSES", if options.passes { "1" } else { "" });
    process::run(script.arg(&options.target).arg(&results).args(sources))?;
    report(&results)
}

fn report(results: &Path) -> Result<()> {
    let read = |name| {
        let path = results.join(name);
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    println!(
        "{}\n{}",
        costs(&read("costs.txt")?)?,
        builds(&read("builds.txt")?)?
    );
    Ok(())
}

/// A table of each kernel's cost in each build and for each input, over the plain build's.
fn costs(lines: &str) -> Result<String> {
    let (mut rows, mut columns, mut measured) = (Vec::new(), Vec::new(), BTreeMap::new());
    for line in lines.lines() {
        let [program, build, input, kernel, cost, digest] = words(line)?;
        let (row, column) = ((program, kernel), (build, input));
        rows.extend((!rows.contains(&row)).then_some(row));
        columns.extend((build != PLAIN && !columns.contains(&column)).then_some(column));
        let (cost, digest): (f64, f64) = (cost.parse()?, digest.parse()?);
        let best = measured.entry((row, column)).or_insert((cost, digest));
        best.0 = cost.min(best.0);
    }
    let headings = columns
        .iter()
        .map(|(build, input)| format!(" {build}, {input} |"));
    let mut table = format!("| Kernel | plain |{}\n", String::from_iter(headings));
    table += &format!("| --- |{}\n", " ---: |".repeat(columns.len() + 1));
    let mut all = vec![Vec::new(); columns.len()];
    for group in rows.chunk_by(|left, right| left.0 == right.0) {
        let mut ratios = vec![Vec::new(); columns.len()];
        for &row @ (_, kernel) in group {
            let plain = |input| measured.get(&(row, (PLAIN, input)));
            table += &format!(
                "| {kernel} | {:.0} |",
                plain("trained").map_or(0.0, |it| it.0)
            );
            for (&column @ (build, input), ratios) in columns.iter().zip(&mut ratios) {
                let Some(&(plain_cost, expected)) = plain(input) else {
                    table += " |";
                    continue;
                };
                let own = measured.get(&(row, column));
                let &(cost, digest) =
                    own.with_context(|| format!("{kernel} did not run in {build}"))?;
                ensure!(
                    (digest - expected).abs() <= DIGEST_TOLERANCE * expected.abs(),
                    "{kernel} computes something else in {build}, for the {input} input"
                );
                ratios.push(cost / plain_cost);
                table += &format!(" {:.2} |", cost / plain_cost);
            }
            table += "\n";
        }
        table += &means(group[0].0, &ratios);
        all.iter_mut()
            .zip(ratios)
            .for_each(|(all, more)| all.extend(more));
    }
    Ok(table + &means("Geometric mean", &all))
}

fn means(name: &str, columns: &[Vec<f64>]) -> String {
    let cell = |ratios: &Vec<f64>| {
        let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
        match ratios.len() {
            0 => " |".into(),
            count => format!(" {:.3} |", (logarithms / count as f64).exp()),
        }
    };
    format!(
        "| **{name}** | |{}\n",
        String::from_iter(columns.iter().map(cell))
    )
}

/// A table of what the profile adds to each program's compile.
fn builds(lines: &str) -> Result<String> {
    let read = |line| -> Result<_> {
        let [program, _, own, system, bytes] = words(line)?;
        let seconds = own.parse::<f64>()? + system.parse::<f64>()?;
        Ok((program, seconds, bytes.parse::<f64>()?))
    };
    let mut table =
        "| Program | CPU seconds | With the profile | KiB more |\n| --- | ---: | ---: | ---: |\n"
            .to_owned();
    let builds = lines.lines().map(read).collect::<Result<Vec<_>>>()?;
    for [(program, seconds, bytes), (_, own_seconds, own_bytes)] in builds.as_chunks().0 {
        let (ratio, more) = (own_seconds / seconds, (own_bytes - bytes) / 1024.0);
        table += &format!("| {program} | {seconds:.1} | {ratio:.2} | {more:.0} |\n");
    }
    Ok(table)
}

fn words<const COUNT: usize>(line: &str) -> Result<[&str; COUNT]> {
    let words = Vec::from_iter(line.split_whitespace()).try_into();
    words
        .ok()
        .with_context(|| format!("cannot read the result `{line}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_round_counts_and_a_wrong_or_missing_result_is_an_error() {
        let plain = "p plain trained a 10 1\np plain trained b 8 2\np pgo trained a 9 1\n";
        let table = costs(&format!("{plain}p pgo trained a 5 1\np pgo trained b 1 2")).unwrap();
        assert!(
            table.contains("| a | 10 | 0.50 |\n| b | 8 | 0.12 |\n| **p** | | 0.250 |"),
            "{table}"
        );
        for (more, error) in [("", "b did not run"), ("p pgo trained b 1 3", "b computes")] {
            assert!(
                costs(&format!("{plain}{more}"))
                    .unwrap_err()
                    .to_string()
                    .contains(error)
            );
        }
    }
}
