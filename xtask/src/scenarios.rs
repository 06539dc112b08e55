//! `cargo xtask scenarios`: runs the scenarios of `tests-gpu` with our runtime and with LLVM's,
//! and writes the outcomes to `docs/scenarios.md`.

use crate::choice::Choice;
use crate::environment::Environment;
use crate::folders::workspace;
use crate::process::output_of;
use anyhow::{Context, Result, ensure};
use gpu_pgo_toolchain::files::replace_executable;
use gpu_pgo_toolchain::process::quote;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const GPUS: &str = "gfx90a,gfx90a,gfx90a,gfx90a";
/// Seconds after which a scenario is said to hang.
const TIME_LIMIT: &str = "90";

/// From here on the page lists tests that are not in `tests-gpu`, and is kept as it is.
const KEPT_HEADING: &str = "\n## Inside real programs";

/// One line of what `tests-gpu/Inputs/scenario.sh` logs.
struct Row {
    test: String,
    title: String,
    outcome: String,
}

pub fn run() -> Result<()> {
    let environment = Environment::prepare(Choice::default())?;
    let scratch = workspace().join("target/scenarios");
    fs::create_dir_all(&scratch)?;

    let ours = survey(runner(&environment, &[]), &scratch.join("ours"))?;
    let mut command = runner(&environment, &["--large-bar"]);
    command
        .args(["--feature", "large-bar", "--clangxx"])
        .arg(upstream_compiler(&environment, &scratch)?);
    let upstream = survey(command, &scratch.join("upstream"))?;

    let version = output_of(environment.command("clang").arg("-dumpversion"))?;
    let page = workspace().join("docs/scenarios.md");
    let earlier = fs::read_to_string(&page)?;
    let kept = earlier
        .find(KEPT_HEADING)
        .map_or("", |start| &earlier[start..]);
    fs::write(&page, document(version.trim(), &ours, &upstream) + kept)?;
    println!("wrote {}", page.display());
    Ok(())
}

fn runner(environment: &Environment, emulator_options: &[&str]) -> Command {
    let mut command = environment.command("gpu-pgo");
    command
        .args(["emulate", "--gpus", GPUS])
        .args(emulator_options);
    command.args([
        "--",
        "run_gpu_tests",
        "-j2",
        "--keep-going",
        "--filter",
        r"\.hip$",
    ]);
    command.arg(workspace().join("tests-gpu"));
    command
}

/// Stock clang, with what it needs to count as we do and to link its own runtime everywhere.
fn upstream_compiler(environment: &Environment, scratch: &Path) -> Result<PathBuf> {
    let answer = |command: &mut Command| output_of(command).map(|text| text.trim().to_owned());
    let device_library =
        answer(
            environment
                .command("gpu-pgo")
                .args(["flags", "--device-library", "clang++"]),
        )?;
    let builtins = answer(
        environment
            .command("clang")
            .args(["--rtlib=compiler-rt", "-print-libgcc-file-name"]),
    )?;
    let runtime = builtins.replace("clang_rt.builtins", "clang_rt.profile_rocm");
    ensure!(
        Path::new(&runtime).is_file(),
        "this clang has no {runtime} to compare with"
    );
    let script = format!(
        "#!/bin/sh\ncase $* in *-fprofile-*) set -- \"$@\" --start-no-unused-arguments \
         -Xclang -mllvm -Xclang -offload-pgo-sampling=0 -Xoffload-linker {} \
         -Wl,-u,__llvm_profile_offload_register_dynamic_module -Xlinker {} \
         --end-no-unused-arguments ;; esac\nexec clang++ \"$@\"\n",
        quote(device_library),
        quote(runtime),
    );
    let path = scratch.join("upstream-clang++");
    replace_executable(&path, script)?;
    Ok(path)
}

/// Failing tests are what is being recorded, so the runner's output only goes to a log.
fn survey(mut runner: Command, stem: &Path) -> Result<Vec<Row>> {
    let (outcomes, log) = (stem.with_extension("tsv"), stem.with_extension("log"));
    eprintln!("running the scenarios; see {}", log.display());
    fs::write(&outcomes, "")?;
    runner
        .env("SCENARIO_SURVEY", &outcomes)
        .env("SCENARIO_TIME_LIMIT", TIME_LIMIT);
    runner
        .stdout(fs::File::create(&log)?)
        .status()
        .context("cannot start gpu-pgo")?;
    let parse = |line: &str| {
        let mut fields = line.splitn(3, '\t').map(String::from);
        Some(Row {
            test: fields.next()?,
            title: fields.next()?,
            outcome: fields.next()?,
        })
    };
    let mut rows: Vec<Row> = fs::read_to_string(&outcomes)?
        .lines()
        .filter_map(parse)
        .collect();
    ensure!(!rows.is_empty(), "no scenario ran; see {}", log.display());
    rows.sort_by(|one, other| one.test.cmp(&other.test));
    Ok(rows)
}

fn document(llvm: &str, ours: &[Row], upstream: &[Row]) -> String {
    let right = |rows: &[Row]| {
        rows.iter()
            .filter(|row| row.outcome.starts_with("right"))
            .count()
    };
    let mut text = format!(
        "# Scenarios\n\n\
         What gpu-pgo and LLVM's own `libclang_rt.profile_rocm` do in each scenario of `tests-gpu`. \
         `cargo xtask scenarios` runs them and writes this table; [more](#inside-real-programs) follow it. Of {total}, gpu-pgo has the right \
         counts in {} and LLVM in {}.\n\n\
         Both columns are from clang {llvm} and the real ROCm libraries on **the emulator**, with \
         four gfx90a unless the scenario brings its own GPUs; nothing here ran on AMD hardware. \
         LLVM's runtime gets our device library, since the packaged toolchain has none, sampling \
         turned off, its archive on every link, and `--large-bar`, without which its HSA pass \
         crashes. Scenarios of a single pass or a periodic drain use settings that only gpu-pgo has.\n\n\
         \"Right\" means the exact counts, the program's own exit status, and nothing unexpected on \
         standard error. `work=100,25 instead of 300,75` gives the counters of the function `work`: \
         its entries, then its branch.\n\n\
         | Test | Scenario | gpu-pgo | LLVM {llvm} |\n| --- | --- | --- | --- |\n",
        right(ours),
        right(upstream),
        total = ours.len(),
    );
    let mut previous_test = "";
    for row in ours {
        let is_first = std::mem::replace(&mut previous_test, &row.test) != row.test;
        let theirs = upstream
            .iter()
            .find(|other| other.test == row.test && other.title == row.title);
        let theirs = theirs.map_or("not run", |other| &other.outcome);
        let cells = [
            if is_first { &row.test } else { "" },
            &row.title,
            &row.outcome,
            theirs,
        ];
        text += &format!("| {} |\n", cells.map(escape).join(" | "));
    }
    text
}

fn escape(cell: &str) -> String {
    cell.chars()
        .flat_map(|letter| {
            "\\|_*<`"
                .contains(letter)
                .then_some('\\')
                .into_iter()
                .chain([letter])
        })
        .collect()
}
