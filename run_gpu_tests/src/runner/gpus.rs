//! The GPUs of one vendor, as the probe reports them.

use super::compiler::Compiler;
use super::options::NATIVE;
use super::probe;
use super::process::Group;
use anyhow::{Context, Result, ensure};
use gpu_pgo_contract::vendor::Vendor;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const PROBE_TIME_LIMIT: Duration = Duration::from_secs(120);
const SEVERAL_GPUS: &str = "multi-device";

pub struct Gpus {
    vendor: Vendor,
    /// One for each GPU.
    architectures: Vec<String>,
    /// Where the runtime's library was found.
    pub library_dir: Option<PathBuf>,
    why_none: String,
    /// Whether the runtime had counted a GPU by the time that it failed, if it did.
    counted_any: bool,
    /// A GPU is there, and the probe failed all the same.
    is_broken: bool,
}

impl Gpus {
    pub fn ask(vendor: Vendor, environment: &[(&str, OsString)]) -> Result<Self> {
        let runner = std::env::current_exe().context("cannot find the runner's own executable")?;
        let mut command = Command::new(runner);
        command.arg0(probe::PROGRAM).arg(probe::runtime_of(vendor));
        Ok(Self::answered_by(&mut command, vendor, environment))
    }

    /// Asks HIP again, after it did not load or crashed, from a program that is built as the tests are. A HIP that
    /// comes with a newer C library loads only in programs that are linked against that.
    pub fn ask_built_program(&mut self, compiler: &Compiler, environment: &[(&str, OsString)]) {
        let ask = || {
            let directory = tempfile::tempdir().ok()?;
            let [source, program] = ["probe.c", "probe"].map(|name| directory.path().join(name));
            std::fs::write(&source, probe::hip_program()).ok()?;
            let build = r#"%clang -x c "$1" -o "$2" -L%hip_lib_path -lamdhip64"#;
            compiler.run(build, &[source.as_ref(), program.as_ref()])?;
            let mut command = Command::new(program);
            Some(Self::answered_by(&mut command, Vendor::Amd, environment))
        };
        match ask() {
            // A GPU that was counted is there, whatever the second answer says.
            Some(answer) if self.counted_any && answer.architectures.is_empty() => {}
            Some(answer) => *self = answer,
            None => self.fail(self.why_none.clone()),
        }
    }

    fn answered_by(probe: &mut Command, vendor: Vendor, environment: &[(&str, OsString)]) -> Self {
        let mut gpus = Self {
            vendor,
            architectures: Vec::new(),
            library_dir: None,
            why_none: String::new(),
            counted_any: false,
            is_broken: false,
        };
        let mut answer = String::new();
        let ending = run_probe(probe.envs(environment.iter().cloned()), &mut answer);
        answer.lines().for_each(|line| gpus.read(line));
        if let Err(error) = ending {
            let runtime = probe::runtime_of(vendor);
            eprintln!(
                "run_gpu_tests: warning: cannot ask the {runtime} runtime for its GPUs: {error:#}"
            );
            gpus.library_dir = None;
            gpus.fail(format!("{error:#}"));
        }
        gpus
    }

    fn read(&mut self, line: &str) {
        match line.split_once(' ') {
            Some(("library", path)) => self.library_dir = Path::new(path).parent().map(Into::into),
            Some(("count", count)) => self.counted_any = count != "0",
            Some(("gpu", architecture)) => self.architectures.push(architecture.into()),
            Some(("absent", reason)) => self.why_none = reason.into(),
            Some(("failed", reason)) => self.fail(reason.into()),
            _ => {}
        }
    }

    /// A runtime may fail in any way on a machine without its GPUs, and that is no error.
    fn fail(&mut self, reason: String) {
        let drivers_file = match self.vendor {
            Vendor::Amd => "/dev/kfd",
            Vendor::Nvidia => "/dev/nvidiactl",
        };
        self.is_broken = self.counted_any || File::open(drivers_file).is_ok();
        self.architectures.clear();
        self.why_none = reason;
    }

    /// The features that any GPU of the vendor gives.
    fn vendors_features(&self) -> [&'static str; 2] {
        match self.vendor {
            Vendor::Amd => ["hip", "amdgpu"],
            Vendor::Nvidia => ["cuda", "nvptx"],
        }
    }

    pub fn features(&self) -> Vec<String> {
        let mut features = self.architectures.clone();
        if !self.architectures.is_empty() {
            features.extend(self.vendors_features().map(String::from));
        }
        if self.architectures.len() > 1 {
            features.push(SEVERAL_GPUS.into());
        }
        features
    }

    /// An error if `feature` may be missing only because the probe failed on a GPU that is there.
    pub fn confirm_absence(&self, feature: &str) -> Result<()> {
        let is_ours = self.vendors_features().contains(&feature)
            || feature == SEVERAL_GPUS
            || Vendor::of_processor(feature) == Some(self.vendor);
        ensure!(
            !(self.is_broken && is_ours),
            "the test needs {feature}, and a GPU is there, but the {} runtime fails: {}",
            probe::runtime_of(self.vendor),
            self.why_none
        );
        Ok(())
    }

    /// `architecture`, or these GPUs' if it is `native`. clang's own look-up does not see emulated ones.
    pub fn resolve(&self, architecture: &str) -> String {
        let mut distinct: Vec<&str> = Vec::new();
        for found in &self.architectures {
            if !distinct.contains(&found.as_str()) {
                distinct.push(found);
            }
        }
        if architecture != NATIVE || distinct.is_empty() {
            architecture.into()
        } else {
            distinct.join(",")
        }
    }

    pub fn describe(&self) -> String {
        match (self.architectures.as_slice(), self.why_none.as_str()) {
            ([], "") => "none".into(),
            ([], reason) => format!("none ({reason})"),
            (architectures, _) => architectures.join(" "),
        }
    }
}

/// Leaves what the probe printed in `answer`, however it ends.
fn run_probe(command: &mut Command, answer: &mut String) -> Result<()> {
    let mut output = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?);
    let status = Group::spawn(command)?.wait(Some(PROBE_TIME_LIMIT))?;
    let mut bytes = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut bytes)?;
    *answer = String::from_utf8_lossy(&bytes).into_owned();
    let status = status.with_context(|| format!("no answer in {PROBE_TIME_LIMIT:?}"))?;
    ensure!(
        status.success(),
        "it ended with {status}: {}",
        answer.trim().replace('\n', "; ")
    );
    Ok(())
}
