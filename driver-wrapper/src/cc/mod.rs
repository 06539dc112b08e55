//! `gpu-pgo cc`: runs a compiler so that its profile flags also cover GPU code.
//!
//! [`command_line`] reads the command, [`plan`] decides what it lacks, and this module runs the result.

mod ccache;
pub mod command_line;
pub mod cuda;
mod device_library;
mod dropped_flags;
pub mod flags;
mod host_link;
mod link;
mod machine;
mod msvc;
pub mod plan;
pub mod profile;
mod profile_rocm;
mod profile_use;
mod replay;
mod rewrite;
mod stale;
mod unit_id;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use self::command_line::{CommandLine, Stage};
use self::machine::ThisMachine;
use self::plan::Plan;
use crate::process;
use crate::toolchain::Toolchain;
use crate::toolchain::response_file::{self, Quoting, Word};

/// Programs that take the compiler as their first argument.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

/// Set for the compiler, so that a command that passes through us twice is changed once.
const ALREADY_WRAPPED: &str = "GPU_PGO_WRAPPED";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    counting: CountingOptions,
    /// Print the command before running it [env: GPU_PGO_CC_VERBOSE]
    #[arg(long)]
    verbose: bool,
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
struct CountingOptions {
    /// How GPU code counts: fast, wave or hit [env: GPU_PGO_COUNTERS] [default: fast]
    #[arg(long, value_name = "MODE")]
    counters: Option<String>,
    /// Count one block in N, a power of two [env: GPU_PGO_SAMPLE] [default: every block]
    #[arg(long, value_name = "N")]
    sample: Option<String>,
}

/// A compiler command, taken apart.
struct Invocation {
    launchers: Vec<OsString>,
    compiler: OsString,
    args: Vec<OsString>,
    /// The arguments with their response files expanded.
    words: Vec<Word>,
    line: CommandLine,
}

impl Invocation {
    fn read(mut launchers: Vec<OsString>) -> Result<Self> {
        let is_launcher = |word: &OsString| LAUNCHERS.iter().any(|name| file_name(word) == *name);
        let at = launchers
            .iter()
            .position(|word| !is_launcher(word))
            .context("no compiler is named")?;
        let mut args = launchers.split_off(at);
        let compiler = args.remove(0);
        let last_value = |option: &str| {
            args.iter()
                .rev()
                .find_map(|arg| arg.to_str()?.strip_prefix(option))
        };
        let cl_mode = last_value("--driver-mode=")
            .map_or(file_name(&compiler).contains("clang-cl"), |mode| {
                mode == "cl"
            });
        let quoting = match last_value("--rsp-quoting=").map_or(cl_mode, |style| style == "windows")
        {
            true => Quoting::Windows,
            false => Quoting::Posix,
        };
        let args = response_file::inline_pipes(args, quoting)?;
        let words = response_file::expand(&args, quoting)?;
        let line = CommandLine::read(&words, cl_mode);
        Ok(Self {
            launchers,
            compiler,
            args,
            words,
            line,
        })
    }

    /// Whether ccache is the first to see the arguments, as a launcher or under the compiler's name.
    fn runs_ccache(&self) -> bool {
        let first = process::find_program(self.launchers.first().unwrap_or(&self.compiler));
        first
            .and_then(|program| program.canonicalize().ok())
            .is_some_and(|program| program.ends_with("ccache"))
    }

    fn command(&self, args: &[OsString]) -> Command {
        let mut words = self.launchers.iter().chain([&self.compiler]).chain(args);
        let mut command = Command::new(words.next().unwrap_or(&self.compiler));
        command.args(words);
        command
    }
}

fn file_name(program: &OsStr) -> String {
    Path::new(program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let invocation = Invocation::read(arguments.command)?;
    let counting = arguments.counting.resolve()?;
    let announce = |command: &Command| {
        if arguments.verbose
            || std::env::var_os("GPU_PGO_CC_VERBOSE")
                .is_some_and(|value| !value.is_empty() && value != "0")
        {
            process::say(process::pasteable(command));
        }
    };
    let Invocation { line, args, .. } = &invocation;
    if line.inputs.is_empty()
        || !line.has_profile_flag()
        || std::env::var_os(ALREADY_WRAPPED).is_some()
    {
        let command = invocation.command(args);
        announce(&command);
        return replace_this_process(command);
    }

    let toolchain = Toolchain::probe(&invocation.compiler)?;
    let machine = ThisMachine {
        toolchain: &toolchain,
        counting,
        runs_compiler: true,
    };
    let mut plan = Plan::new(line, &toolchain, &machine)?;
    if plan.has_cuda_mapping {
        plan.compile.extend(cuda::directory_flags(line)?);
    }
    let directory = std::env::current_dir().unwrap_or_default();
    plan.compile
        .extend(unit_id::flag(line, &invocation.words, &directory));
    ccache::reveal_inputs(&mut plan, line, &machine)?;
    plan.warnings.iter().for_each(process::warn);
    let args = &host_link::without_rival(&plan, line, args)?;
    if plan.counts_on_gpu && !toolchain.abilities.loads_libraries {
        // A launcher would answer for the jobs that we have to run ourselves.
        let mut command = Command::new(&invocation.compiler);
        command
            .args(replay::flags())
            .args(plan.apply(line, args, false));
        announce(&command);
        return replay::run(command.env(ALREADY_WRAPPED, "1"));
    }
    let mut command = invocation.command(&plan.apply(line, args, invocation.runs_ccache()));
    announce(&command);
    command.env(ALREADY_WRAPPED, "1");
    if plan.has_cuda_mapping && !line.device_only {
        return cuda::run_with_mapping_folder(command);
    }
    if !plan.used_profiles.is_empty() && line.stage >= Stage::Compile {
        return stale::run_and_watch(command, line, &plan.used_profiles);
    }
    replace_this_process(command)
}

/// The compiler takes over, so its output, exit status and signals are the command's.
fn replace_this_process(mut command: Command) -> Result<ExitCode> {
    let error = command.exec();
    process::say(format_args!(
        "error: cannot run {}: {error}",
        command.get_program().display()
    ));
    // The statuses that a shell gives.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    }))
}
