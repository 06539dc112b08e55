//! `cargo xtask matrix`: tests every compiler, and writes the outcome to `docs/compilers.md`.

mod checks;
mod rows;
mod table;

use crate::choice::{Choice, Compiler};
use crate::environment::Environment;
use crate::folders::{target_folder, workspace};
use anyhow::{Context, Result, ensure};
use checks::{CHECKS, Depth};
use rows::{ROWS, Row};
use std::fs;
use std::path::Path;
use table::Findings;

#[derive(clap::Args)]
pub struct Options {
    /// How much is tested with each compiler
    #[arg(long, default_value = "full")]
    depth: Depth,
    /// Only the rows of these compilers, such as llvm-19,amd-7.2
    #[arg(long, value_name = "COMPILERS", value_delimiter = ',', value_parser = Compiler::named, action = clap::ArgAction::Set)]
    only: Vec<Compiler>,
}

fn test(row: &Row, depth: Depth, logs: &Path) -> Result<Findings> {
    eprintln!("{}", row.options());
    // A toolchain that is missing is an error, and no finding about gpu-pgo.
    Environment::prepare(Choice {
        compiler: row.compiler,
        rocm: Some(row.rocm),
        cuda: None,
    })?;
    let mut findings = Findings {
        gpus: row.gpus.into(),
        ..Findings::default()
    };
    if depth < Depth::Full {
        findings.gpus.truncate(1);
    }
    for check in CHECKS.iter().filter(|check| check.applies(row, depth)) {
        let mut failing = Vec::new();
        for &gpu in &findings.gpus {
            if !check.passes(row, gpu, depth, logs)? {
                failing.push(gpu);
            }
        }
        let title = check.title(depth);
        if !failing.is_empty() {
            let gpus = failing.join(", ");
            findings.failed.push(format!("{title} on {gpus}"));
        } else if check.is_feature() {
            findings.features.push(title);
        } else {
            findings.also_passed.push(title);
        }
    }
    Ok(findings)
}

pub fn run(Options { depth, only }: Options) -> Result<()> {
    let page = workspace().join("docs/compilers.md");
    let logs = target_folder()?.join("matrix");
    fs::create_dir_all(&logs)?;
    let mut failures = 0;
    for row in ROWS
        .iter()
        .filter(|row| only.is_empty() || only.contains(&row.compiler))
    {
        let findings = test(row, depth, &logs)?;
        failures += findings.failed.len();
        // After each row, so that a run which is cut short has not been for nothing.
        let text = table::with_row(&fs::read_to_string(&page)?, row, &findings);
        fs::write(&page, text.with_context(|| page.display().to_string())?)?;
    }
    println!("wrote {}", page.display());
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}
