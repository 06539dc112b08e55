//! `cargo xtask bundle`: the CUDA tests, for a GPU host that has no clang.
//!
//! A test's RUN lines make three scripts. Those before its first `%run` build it here. Those with
//! `%run` run on the GPU host, where `%run` records. Then all from the first `%run` on run here,
//! where `%run` plays the records back, so the test is judged by its own lines.

use crate::choice;
use crate::environment::Environment;
use crate::folders::{entries, workspace};
use crate::process;
use anyhow::{Context, Result, anyhow, ensure};
use gpu_pgo_toolchain::Toolchain;
use gpu_pgo_toolchain::process::{capture, quote};
use run_gpu_tests::script::{RunLine, Script, Substitutions, Value};
use run_gpu_tests::text::show;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    choice: choice::Options,
    /// The architecture of the host's GPU
    #[arg(long, default_value = "sm_90")]
    arch: String,
    /// The host has two GPUs or more
    #[arg(long)]
    multi_device: bool,
    /// The host's python3 has PyTorch for CUDA
    #[arg(long)]
    pytorch: bool,
    /// Build nothing, and judge the results.tar.gz that came back from the host
    #[arg(long, value_name = "RESULTS")]
    judge: Option<PathBuf>,
    /// Names of tests in tests-gpu/cuda [default: all]
    tests: Vec<String>,
}

const STEP: &str = "bash \"$BUNDLE\"/step.sh";

struct Bundle {
    /// Each toolkit that is asked for has its own, so that one visit to a host can run both.
    name: String,
    root: PathBuf,
    environment: Environment,
}

pub fn run(options: Options) -> Result<()> {
    let mut features = vec!["cuda", "nvptx", "cuda-counters", "emulator", "bundle"];
    features.extend(options.multi_device.then_some("multi-device"));
    features.extend(options.pytorch.then_some("pytorch"));
    let choice = options.choice.choice();
    let mut name = "cuda-bundle".to_owned();
    name.extend(choice.cuda.map(|release| format!("-{}", release as u32)));
    let bundle = Bundle {
        root: workspace().join("target").join(&name),
        name,
        environment: Environment::prepare(choice)?,
    };
    let compiler = Toolchain::probe(bundle.environment.compiler()?)?;
    features.extend(
        compiler
            .abilities
            .counts_through_calls
            .then_some("uniform-counters"),
    );
    match options.judge {
        Some(results) => bundle.judge(&results),
        None => bundle.build(&tests(&options.tests)?, &options.arch, &features),
    }
}

fn tests(names: &[String]) -> Result<Vec<PathBuf>> {
    let folder = workspace().join("tests-gpu/cuda");
    if !names.is_empty() {
        return Ok(names
            .iter()
            .map(|name| folder.join(name).with_extension("cu"))
            .collect());
    }
    let mut tests = entries(&folder)?;
    tests.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    Ok(tests)
}

fn name_of(test: &Path) -> String {
    test.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

impl Bundle {
    fn build(&self, tests: &[PathBuf], architecture: &str, features: &[&str]) -> Result<()> {
        if self.root.exists() {
            fs::remove_dir_all(&self.root)?;
        }
        fs::create_dir_all(self.root.join("lib"))?;
        // Tells the results of this bundle from those of an earlier one.
        fs::write(
            self.root.join("id"),
            SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string(),
        )?;
        let copy = "cp -r xtask/cuda-bundle/* tests-gpu \"$BUNDLE\"
                    cp -P \"$(dirname \"$(realpath \"$CUDA_LIB_PATH\"/libcudart.so)\")\"/libcudart.so* \"$BUNDLE\"/lib
                    mkdir \"$BUNDLE\"/bin; strip \"$(command -v gpu-pgo)\" -o \"$BUNDLE\"/bin/gpu-pgo";
        process::run(self.bash(workspace()).args(["-ec", copy]))?;
        for test in tests {
            let Some(lines) = run_lines(test, architecture, features)? else {
                println!("skipping {}, which the host cannot run", name_of(test));
                continue;
            };
            println!("building {}", name_of(test));
            let work = self.root.join("work").join(name_of(test));
            fs::create_dir_all(&work)?;
            write_scripts(test, &lines, &work)?;
            capture(self.bash(&work).args(["-c", "bash build.sh >&2"]))?;
        }
        let archive = self.root.with_extension("tar.gz");
        let mut tar = Command::new("tar");
        tar.current_dir(workspace().join("target"));
        process::run(
            tar.args(["--exclude=*.[oa]", "-czf"])
                .arg(&archive)
                .arg(&self.name),
        )?;
        println!(
            "wrote {}\non the GPU host:  tar -xf {name}.tar.gz && bash {name}/run.sh\n\
             then here:        the same command with --judge results.tar.gz",
            archive.display(),
            name = self.name
        );
        Ok(())
    }

    fn judge(&self, archive: &Path) -> Result<()> {
        let id = fs::read(self.root.join("id"))
            .context("there is no bundle to judge: build it first")?;
        let (results, judged) = (self.root.join("results"), self.root.join("judged"));
        for earlier in [&results, &judged]
            .into_iter()
            .filter(|folder| folder.exists())
        {
            fs::remove_dir_all(earlier)?;
        }
        capture(
            Command::new("tar")
                .arg("-xf")
                .arg(archive)
                .arg("-C")
                .arg(&self.root)
                .arg("results"),
        )?;
        ensure!(
            fs::read(results.join("id")).is_ok_and(|theirs| theirs == id),
            "{} comes from another bundle than the last one built here",
            archive.display()
        );
        process::run(
            Command::new("cp")
                .arg("-a")
                .arg(self.root.join("work"))
                .arg(&judged),
        )?;
        println!(
            "hardware: {}",
            fs::read_to_string(results.join("hardware"))?.trim()
        );
        let tests = entries(&judged)?;
        let mut failures = 0;
        for work in &tests {
            let judged = self
                .bash(work)
                .env("STEP", "replay")
                .arg("judge.sh")
                .output()?;
            let [output, errors] = [&judged.stdout, &judged.stderr].map(|bytes| show(bytes));
            if judged.status.success() {
                print!("PASS: {}\n{output}", name_of(work));
            } else {
                failures += 1;
                print!("FAIL: {}\n{output}{errors}", name_of(work));
            }
        }
        println!("{} passed, {failures} failed", tests.len() - failures);
        ensure!(
            failures == 0,
            "the failed tests' files are in {}",
            judged.display()
        );
        Ok(())
    }

    fn bash(&self, work: &Path) -> Command {
        let mut bash = self.environment.command("bash");
        bash.current_dir(work)
            .env("WORK", work)
            .env("BUNDLE", &self.root);
        bash.env("TESTS", workspace().join("tests-gpu"));
        bash
    }
}

/// Paths are shell variables, since they differ on the GPU host. `None` if the test is unsupported.
fn run_lines(test: &Path, architecture: &str, features: &[&str]) -> Result<Option<Vec<RunLine>>> {
    let source = fs::read(test).with_context(|| format!("cannot read {}", test.display()))?;
    let name = quote(name_of(test));
    let fixed = [
        ("clang", "gpu-pgo cc clang"),
        ("clangxx", "gpu-pgo cc clang++"),
        ("cuda_arch", &quote(architecture)),
        ("cuda_lib_path", "\"${CUDA_LIB_PATH-}\""),
        ("hip_lib_path", "\"${HIP_LIB_PATH-}\""),
        ("run", STEP),
        ("s", &format!("\"$TESTS\"/cuda/{name}.cu")),
        ("S", "\"$TESTS\"/cuda"),
        ("t", &format!("\"$WORK\"/{name}.tmp")),
    ];
    let substitutions = Substitutions {
        fixed: fixed
            .map(|(name, text)| (name, Value::Source(text.into())))
            .into(),
        ..Substitutions::default()
    };
    let features = features.iter().map(ToString::to_string).collect();
    let script = Script::parse(&source, &features, substitutions)
        .map_err(|error| anyhow!("{}:{}: {:#}", test.display(), error.line, error.cause))?;
    Ok(script.unsupported.is_none().then_some(script.run_lines))
}

fn write_scripts(test: &Path, lines: &[RunLine], work: &Path) -> Result<()> {
    let name = quote(name_of(test));
    let (mut build, mut gpu, mut judge) =
        (String::new(), String::new(), String::from("status=0\n"));
    for RunLine { line, command } in lines {
        let command = String::from_utf8_lossy(command);
        let run = format!(
            "RECORDS=\"$BUNDLE\"/results/{name}/{line} bash -e -o pipefail -c {}",
            quote(&*command)
        );
        let complain = format!("echo {name}.cu:{line}: the RUN line failed");
        if command.contains(STEP) {
            gpu += &format!("{run}\n");
        }
        match gpu.is_empty() {
            true => build += &format!("{run} || {{ {complain}; exit 1; }}\n"),
            false => judge += &format!("{run} || {{ {complain}; status=1; }}\n"),
        }
    }
    ensure!(
        !gpu.is_empty(),
        "{} runs nothing on an NVIDIA GPU",
        test.display()
    );
    judge += "exit $status\n";
    for (file, text) in [("build.sh", build), ("gpu.sh", gpu), ("judge.sh", judge)] {
        fs::write(work.join(file), text)?;
    }
    Ok(())
}
