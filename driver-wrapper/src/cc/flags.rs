//! `gpu-pgo flags`: what the wrapper would add, for builds that will not take a wrapper.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::Result;
use gpu_pgo_profraw::Instrumentation;
use gpu_pgo_toolchain::{Toolchain, default_compiler, process};

use super::command_line::{Input, Stage};
use super::counter_mode::CountingOptions;
use super::invocation::Invocation;
use super::machine::ThisMachine;
use super::plan::{self, Machine};
use super::profile::{Flag, Scope, Setting};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the flags for compiling
    #[arg(long, group = "part")]
    compile: bool,
    /// Only the flags for linking
    #[arg(long, group = "part")]
    link: bool,
    /// Only the path of the runtime archive
    #[arg(long, group = "part")]
    runtime: bool,
    /// Only the path of the AMD device library, for a device link that runs lld itself
    #[arg(long, group = "part")]
    device_library: bool,
    #[command(flatten)]
    counting: CountingOptions,
    /// The compiler, and the build's language and profile flags, which are not repeated in the output
    /// [default: clang++ -x hip -fprofile-instr-generate]
    #[arg(trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

pub fn run(mut arguments: Arguments) -> Result<ExitCode> {
    if arguments.command.is_empty() {
        arguments.command.push(default_compiler("clang++"));
    }
    let names_language = (arguments.command.iter()).any(|word| word.as_bytes().starts_with(b"-x"));
    // A stand-in takes the language of the last `-x`.
    arguments.command.push("unit.hip".into());
    let Invocation {
        compiler, mut line, ..
    } = Invocation::read(arguments.command)?;
    if line.inputs.len() > 1 && line.has(Input::Cuda) {
        line.inputs.retain(|&input| input != Input::Hip);
    }
    let mut as_openmp = line.clone();
    as_openmp.inputs = vec![Input::Source];
    if as_openmp.offloads_openmp() && !names_language && line.inputs == [Input::Hip] {
        line = as_openmp;
    }
    if !line.has_profile_flag() {
        let setting = Setting::Generate(Instrumentation::FrontEnd, None);
        line.profile_flags.push(Flag {
            scope: Scope::All,
            setting,
            text: OsString::new(),
        });
    }
    line.inputs.push(Input::Linked);
    line.stage = Stage::Link;

    let toolchain = Toolchain::probe(compiler)?;
    let machine = ThisMachine {
        toolchain: &toolchain,
        choices: arguments.counting.resolve()?,
        runs_compiler: false,
    };
    let plan = plan::make(&line, &toolchain, &machine)?;
    plan.warnings.iter().for_each(process::warn);

    // Without RDC the device link is a part of the compile, so both get the device library.
    let quietly = |parts: &[&[OsString]]| plan::quietly(&parts.concat(), line.cl_mode);
    let words = if arguments.runtime {
        vec![machine.runtime()?.into()]
    } else if arguments.device_library {
        vec![machine.device_library(&line)?.into()]
    } else if arguments.compile {
        quietly(&[&plan.compile, &plan.device_link])
    } else if arguments.link {
        [
            quietly(&[&plan.device_link]),
            plan.host_link,
            plan.msvc_link,
        ]
        .concat()
    } else {
        quietly(&[&plan.compile, &plan.device_link, &plan.host_link])
    };
    let mut output = match &words[..] {
        [path] => path.clone(),
        _ => Vec::from_iter(words.iter().map(process::shell_word)).join(" ".as_ref()),
    };
    output.push("\n");
    std::io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
