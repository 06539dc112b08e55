//! The command line.

use anyhow::{Context, Result, bail, ensure};
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
Runs LLVM-style GPU tests against an installed toolchain.

Usage: run_gpu_tests [OPTIONS] FILES_OR_DIRS...

Directories are searched for .hip and .cu files, but for folders named Inputs.

Toolchain:
  --toolchain-bin DIR  clang and the llvm-* tools [default: $TOOLCHAIN_BIN, else PATH]
  --hip-lib-path DIR   libamdhip64.so [default: $HIP_LIB_PATH, else where it is found]
  --cuda-lib-path DIR  libcudart_static.a [default: $CUDA_LIB_PATH]
  --amdgpu-arch ARCH   %amdgpu_arch [default: native]
  --cuda-arch ARCH     %cuda_arch [default: native]
  --clang PROGRAM      %clang, as given [default: the toolchain's clang through gpu-pgo cc]
  --clangxx PROGRAM    %clangxx, as given [default: the same with clang++]
  --no-wrapper         do not put gpu-pgo cc before the toolchain's compilers
  --builtin-tools      use the built-in FileCheck and not, even if real ones are there
  --run COMMAND        %run [default: nothing]
  -D NAME=TEXT         define %{NAME}
  --feature NAME       add a feature; may be repeated

Choosing tests:
  --filter REGEX       only tests whose path matches
  --filter-out REGEX   only tests whose path does not match
  --shard K/N          only the Kth of N shares (or lit's --run-shard K --num-shards N)

Running:
  -j, --jobs N         tests at a time [default: 1]
  --timeout SECONDS    for each RUN line; 0 for none [default: 600]
  --keep-going         run a test's other RUN lines after one has failed
  --dry-run            print the commands and run nothing
  --keep               keep the tests' directories
  --work-dir DIR       put the tests' directories in DIR, and keep them
  --junit FILE         also write the results as JUnit XML
  -v, --verbose        show the commands and output of passing tests too

Exit status: 0, 1 if a test failed, 2 if there are no tests or the command line is wrong.";

#[derive(Default)]
pub struct Options {
    pub paths: Vec<PathBuf>,
    pub toolchain_bin: Option<PathBuf>,
    pub hip_lib_path: Option<PathBuf>,
    pub cuda_lib_path: Option<PathBuf>,
    pub amdgpu_arch: Option<String>,
    pub cuda_arch: Option<String>,
    pub clang: Option<OsString>,
    pub clangxx: Option<OsString>,
    pub no_wrapper: bool,
    pub builtin_tools: bool,
    pub launcher: OsString,
    pub definitions: Vec<(String, String)>,
    pub features: Vec<String>,
    pub filter: Option<String>,
    pub filter_out: Option<String>,
    /// Counted from 1.
    pub shard: usize,
    pub shard_count: usize,
    pub jobs: usize,
    pub timeout: Option<Duration>,
    pub dry_run: bool,
    pub keep: bool,
    pub keep_going: bool,
    pub work_dir: Option<PathBuf>,
    pub junit: Option<PathBuf>,
    pub verbose: bool,
}

pub enum Request {
    Run(Box<Options>),
    Print(&'static str),
}

pub fn parse(arguments: impl Iterator<Item = OsString>) -> Result<Request> {
    let from_environment = |name| std::env::var_os(name).and_then(directory);
    let mut options = Options {
        toolchain_bin: from_environment("TOOLCHAIN_BIN"),
        hip_lib_path: from_environment("HIP_LIB_PATH"),
        cuda_lib_path: from_environment("CUDA_LIB_PATH"),
        shard: 1,
        shard_count: 1,
        jobs: 1,
        timeout: Some(Duration::from_secs(600)),
        ..Options::default()
    };
    let mut parser = lexopt::Parser::from_args(arguments);
    while let Some(argument) = parser.next()? {
        let name = match argument {
            Short('h') | Long("help") => return Ok(Request::Print(HELP)),
            Short('V') | Long("version") => {
                return Ok(Request::Print(concat!(
                    "run_gpu_tests ",
                    env!("CARGO_PKG_VERSION")
                )));
            }
            Value(path) => {
                options.paths.push(path.into());
                continue;
            }
            Short(letter) => format!("-{letter}"),
            Long(word) => format!("--{word}"),
        };
        options.set(&name, &mut parser).context(name)?;
    }
    ensure!(
        !options.paths.is_empty(),
        "no tests: name files or directories (see --help)"
    );
    let Options {
        shard, shard_count, ..
    } = options;
    ensure!(
        shard <= shard_count,
        "there is no shard {shard} of {shard_count}"
    );
    Ok(Request::Run(Box::new(options)))
}

impl Options {
    fn set(&mut self, name: &str, parser: &mut lexopt::Parser) -> Result<()> {
        let mut text = || anyhow::Ok(parser.value()?.string()?);
        match name {
            "--toolchain-bin" => self.toolchain_bin = directory(parser.value()?),
            "--hip-lib-path" => self.hip_lib_path = directory(parser.value()?),
            "--cuda-lib-path" => self.cuda_lib_path = directory(parser.value()?),
            "--amdgpu-arch" => self.amdgpu_arch = Some(text()?).filter(|arch| arch != "native"),
            "--cuda-arch" => self.cuda_arch = Some(text()?).filter(|arch| arch != "native"),
            "--clang" => self.clang = Some(parser.value()?),
            "--clangxx" => self.clangxx = Some(parser.value()?),
            "--no-wrapper" => self.no_wrapper = true,
            "--builtin-tools" => self.builtin_tools = true,
            "--run" => self.launcher = parser.value()?,
            "-D" => {
                let definition = text()?;
                let (name, value) = definition.split_once('=').context("it takes NAME=TEXT")?;
                self.definitions.push((name.into(), value.into()));
            }
            "--feature" => self.features.push(text()?),
            "--filter" => self.filter = Some(text()?),
            "--filter-out" => self.filter_out = Some(text()?),
            "--shard" => {
                let share = text()?;
                let (shard, count) = share.split_once('/').context("it takes K/N, such as 1/4")?;
                (self.shard, self.shard_count) = (positive(shard)?, positive(count)?);
            }
            "--run-shard" => self.shard = positive(&text()?)?,
            "--num-shards" => self.shard_count = positive(&text()?)?,
            "-j" | "--jobs" => self.jobs = positive(&text()?)?,
            "--timeout" => self.timeout = Some(seconds(&text()?)?).filter(|time| !time.is_zero()),
            "--dry-run" => self.dry_run = true,
            "--keep-going" => self.keep_going = true,
            "--keep" => self.keep = true,
            "--work-dir" => self.work_dir = directory(parser.value()?),
            "--junit" | "--xunit-xml-output" => self.junit = Some(parser.value()?.into()),
            "-v" | "--verbose" => self.verbose = true,
            _ => bail!("there is no such option (see --help)"),
        }
        Ok(())
    }
}

/// Made absolute, since tests run elsewhere. An empty value means none.
fn directory(value: OsString) -> Option<PathBuf> {
    std::path::absolute(value).ok()
}

fn positive(text: &str) -> Result<usize> {
    let number = text.parse().ok().map(NonZeroUsize::get);
    number.with_context(|| format!("'{text}' is not a whole number above 0"))
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = text
        .parse()
        .ok()
        .and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.with_context(|| format!("'{text}' is not a number of seconds"))
}
