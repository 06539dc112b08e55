//! A stand-in for AMD's clang, for tests. AMD's own LLVM library instruments, optimises and emits
//! all code for AMD GPUs, and an upstream clang does the rest. It knows nothing of gpu-pgo.

mod job;
mod layout;
mod llvm;
mod pipeline;

use anyhow::{Context, Result, bail};
use job::Job;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io::Write};

struct Installation {
    bin: PathBuf,
    front_end: PathBuf,
    library: PathBuf,
    major: String,
}

impl Installation {
    fn find() -> Result<Self> {
        let program = env::current_exe()?;
        let bin = program.parent().context("the program is in no folder")?;
        let part = |name| {
            let path = bin.with_file_name(name);
            (path.canonicalize()).with_context(|| format!("cannot find {}", path.display()))
        };
        Ok(Self {
            bin: bin.into(),
            front_end: part(layout::FRONT_END)?,
            library: part(layout::LIBRARY)?,
            major: fs::read_to_string(part(layout::MAJOR)?)?,
        })
    }

    /// Upstream's driver takes itself for this program, and so has this program run its jobs.
    fn drive(&self, name: &Path, arguments: &[String]) -> Result<ExitCode> {
        let has = |flag| arguments.iter().any(|word| word == flag);
        let version = format!("{}.0.0git", self.major);
        if has("-dumpversion") {
            println!("{version}");
            return Ok(ExitCode::SUCCESS);
        }
        if has("--version") {
            println!("AMD clang version {version} (a stand-in)");
            println!("InstalledDir: {}", self.bin.display());
            return Ok(ExitCode::SUCCESS);
        }
        let mut driver = Command::new(&self.front_end);
        driver.arg0(self.bin.join(name.file_name().unwrap_or_default()));
        if arguments.first().is_none_or(|first| first != "-cc1as") {
            driver.args(["-no-canonical-prefixes", "-fno-integrated-cc1"]);
        }
        Err(driver.args(arguments).exec().into())
    }

    fn front_end(&self, arguments: &[String]) -> Command {
        let mut command = Command::new(&self.front_end);
        command.args(["-cc1", "-U__clang_major__"]);
        command.arg(format!("-D__clang_major__={}", self.major));
        command.args(arguments);
        command
    }

    /// The front end's IR, or nothing if it has reported an error.
    fn read_source(&self, job: &Job) -> Result<Option<Vec<u8>>> {
        let file = tempfile::NamedTempFile::new()?;
        let as_text = job.has(job::MCDC);
        let action = if as_text {
            "-emit-llvm"
        } else {
            "-emit-llvm-bc"
        };
        let mut front_end = self.front_end(&job.without_output());
        front_end.args(["-disable-llvm-passes", action, "-o"]);
        if !front_end.arg(file.path()).status()?.success() {
            return Ok(None);
        }
        Ok(Some(match as_text {
            true => fs::read_to_string(file.path())?
                .replace(
                    " bitcast (ptr addrspace(1) @",
                    " addrspacecast (ptr addrspace(1) @",
                )
                .into(),
            false => fs::read(file.path())?,
        }))
    }

    fn compile(&self, job: &Job) -> Result<ExitCode> {
        for plugin in &job.plugins {
            llvm::load_plugin(plugin)?;
        }
        if let Some(plugin) = job.joined("-fpass-plugin=") {
            bail!("unable to load plugin '{plugin}': the stand-in runs no pass plugin");
        }
        let Some(output) = job.device_output() else {
            if !job.llvm_options.is_empty() {
                llvm::Llvm::load(&self.library, &job.llvm_options)?;
            }
            let mut upstream = self.front_end(&job.arguments);
            upstream.args(job.llvm_options.iter().flat_map(|word| ["-mllvm", word]));
            upstream.args(job.linked.iter().flat_map(|file| [job::LINK, file]));
            return Err(upstream.exec().into());
        };

        let pipeline = pipeline::of(job)?;
        let llvm = llvm::Llvm::load(&self.library, &pipeline.options)?;
        let (name, input) = match job.ir_input() {
            Some("-") => ("-", fs::read("/dev/stdin")?),
            Some(path) => {
                let input = fs::read(path).with_context(|| format!("error reading '{path}'"))?;
                (path, input)
            }
            None => {
                let Some(ir) = self.read_source(job)? else {
                    return Ok(ExitCode::FAILURE);
                };
                (job.value("-main-file-name").unwrap_or("-"), ir)
            }
        };
        let result = llvm.compile(job, name, &input, &pipeline.passes, output)?;
        match job.value("-o") {
            None | Some("-") => std::io::stdout().write_all(&result)?,
            Some(path) => fs::write(path, result)
                .with_context(|| format!("unable to open output file '{path}'"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn run() -> Result<ExitCode> {
    let installation = Installation::find()?;
    match &env::args().collect::<Vec<_>>()[..] {
        [_, first, rest @ ..] if first == "-cc1" => installation.compile(&Job::parse(rest)?),
        [name, rest @ ..] => installation.drive(Path::new(name), rest),
        [] => bail!("the program has no name"),
    }
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
