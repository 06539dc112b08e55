//! Each kernel's time in each build, over its uninstrumented time.

use super::plan::{BASELINE, BUILDS, PROGRAMS, round_folder, sources};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::{fmt, fs};

/// Builds may round differently, for instance by fusing a multiplication with another addition.
const DIGEST_TOLERANCE: f64 = 1e-4;

pub struct Table {
    pub gpu: String,
    /// Those that were run.
    pub builds: Vec<&'static str>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub kernel: String,
    is_untuned: bool,
    microseconds: f64,
    /// One for each build.
    pub ratios: Vec<f64>,
}

struct Measurement {
    kernel: String,
    microseconds: f64,
    digest: f64,
}

/// Those that are held out from tuning.
fn untuned_kernels() -> Result<Vec<String>> {
    let list = fs::read_to_string(sources().join("untuned.txt"))?;
    let names = list.lines().filter(|line| !line.starts_with('#'));
    Ok(names.map(String::from).collect())
}

/// The better of the two rounds.
fn measurements(results: &Path, build: &str) -> Result<Vec<Measurement>> {
    let round = |name| -> Result<Vec<Measurement>> {
        let mut all = Vec::new();
        for program in PROGRAMS {
            let path = round_folder(results, program, build, name).join("times.txt");
            let text = fs::read_to_string(&path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            for line in text.lines() {
                all.push(
                    parse(line)
                        .with_context(|| format!("{}: cannot read `{line}`", path.display()))?,
                );
            }
        }
        Ok(all)
    };
    let better =
        |(one, other): (Measurement, Measurement)| match one.microseconds < other.microseconds {
            true => one,
            false => other,
        };
    Ok(round("times-1")?
        .into_iter()
        .zip(round("times-2")?)
        .map(better)
        .collect())
}

fn parse(line: &str) -> Option<Measurement> {
    let mut words = line.split_whitespace();
    Some(Measurement {
        kernel: words.next()?.into(),
        microseconds: words.next()?.parse().ok()?,
        digest: words.next()?.parse().ok()?,
    })
}

impl Table {
    pub fn read(results: &Path) -> Result<Self> {
        let untuned = untuned_kernels()?;
        let baseline = measurements(results, BASELINE)?;
        let mut rows: Vec<Row> = (baseline.iter())
            .map(|plain| Row {
                kernel: plain.kernel.clone(),
                is_untuned: untuned.contains(&plain.kernel),
                microseconds: plain.microseconds,
                ratios: Vec::new(),
            })
            .collect();
        let mut builds: Vec<_> = BUILDS.iter().map(|&(name, ..)| name).collect();
        builds.retain(|&build| {
            build != BASELINE && round_folder(results, PROGRAMS[0], build, "times-1").exists()
        });
        for build in &builds {
            let measured = measurements(results, build)?;
            ensure!(
                measured.len() == rows.len(),
                "{build} did not run every kernel"
            );
            for ((row, plain), measured) in rows.iter_mut().zip(&baseline).zip(measured) {
                let error = (measured.digest - plain.digest).abs();
                ensure!(
                    error <= DIGEST_TOLERANCE * plain.digest.abs(),
                    "{} computes something else in {build}",
                    row.kernel
                );
                row.ratios.push(measured.microseconds / plain.microseconds);
            }
        }
        rows.sort_by_key(|row| row.is_untuned);
        let gpu = fs::read_to_string(results.join("gpu.txt"))?;
        let gpu = gpu.lines().next().unwrap_or_default().into();
        Ok(Self { gpu, builds, rows })
    }

    pub fn geometric_means(&self) -> Vec<f64> {
        self.means_of(|_| true)
    }

    fn means_of(&self, is_wanted: impl Fn(&&Row) -> bool) -> Vec<f64> {
        let rows: Vec<&Row> = self.rows.iter().filter(is_wanted).collect();
        let mean = |column: usize| {
            let logarithms = rows.iter().map(|row| row.ratios[column].ln());
            (logarithms.sum::<f64>() / rows.len() as f64).exp()
        };
        (0..self.builds.len()).map(mean).collect()
    }
}

pub fn rounded(ratio: f64) -> String {
    let decimals = if ratio < 10.0 {
        2
    } else {
        usize::from(ratio < 100.0)
    };
    format!("{ratio:.decimals$}")
}

/// As Markdown.
impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cells = |ratios: &[f64]| {
            ratios
                .iter()
                .map(|&ratio| rounded(ratio))
                .collect::<Vec<_>>()
                .join(" | ")
        };
        writeln!(
            out,
            "{}\n\n| Kernel | µs | {} |",
            self.gpu,
            self.builds.join(" | ")
        )?;
        writeln!(out, "| --- |{}", " ---: |".repeat(self.builds.len() + 1))?;
        for row in &self.rows {
            writeln!(
                out,
                "| {} | {:.0} | {} |",
                row.kernel,
                row.microseconds,
                cells(&row.ratios)
            )?;
        }
        for (name, means) in [
            ("Mean of the tuned", self.means_of(|row| !row.is_untuned)),
            ("Mean of the untuned", self.means_of(|row| row.is_untuned)),
            ("Geometric mean", self.geometric_means()),
        ] {
            writeln!(out, "| **{name}** | | {} |", cells(&means))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_measured_once_and_the_untuned_are_among_them() {
        let mut kernels = Vec::new();
        for program in PROGRAMS {
            let source = fs::read_to_string(sources().join(program).with_extension("cu")).unwrap();
            let calls = source.lines().filter(|line| line.starts_with("  measure"));
            kernels.extend(calls.filter_map(|call| Some(call.split('"').nth(1)?.to_owned())));
        }
        let distinct = std::collections::BTreeSet::from_iter(&kernels);
        assert_eq!([kernels.len(), distinct.len()], [59, 59]);
        for kernel in untuned_kernels().unwrap() {
            assert!(distinct.contains(&kernel), "{kernel}");
        }
    }
}
