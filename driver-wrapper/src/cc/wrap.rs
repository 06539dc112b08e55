//! `gpu-pgo cc`: runs a compiler with the arguments that its plan adds.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use gpu_pgo_toolchain::{Toolchain, process};

use super::command_line::Stage;
use super::counter_mode::CountingOptions;
use super::invocation::Invocation;
use super::machine::ThisMachine;
use super::{ccache, cuda_mapping, plan, profile_rocm, replay, stale, unit_id};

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
        let mut command = invocation.command(args);
        announce(&command);
        return Ok(process::become_command(&mut command));
    }

    let toolchain = Toolchain::probe(&invocation.compiler)?;
    let machine = ThisMachine {
        toolchain: &toolchain,
        counting,
        runs_compiler: true,
    };
    let mut plan = plan::make(line, &toolchain, &machine)?;
    if plan.has_cuda_mapping {
        plan.compile.extend(cuda_mapping::directory_flags(line)?);
    }
    let directory = std::env::current_dir().unwrap_or_default();
    plan.compile
        .extend(unit_id::flag(line, &invocation.words, &directory));
    ccache::reveal_inputs(&mut plan, line, &machine)?;
    plan.warnings.iter().for_each(process::warn);
    let args = &match plan.host_link.is_empty() || line.cl_mode {
        true => args.clone(),
        false => profile_rocm::replace(args)?,
    };
    if plan.counts_on_gpu
        && !toolchain.abilities.loads_libraries
        && !replay::only_lists(&invocation.words)
    {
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
        return cuda_mapping::run_with_mapping_folder(command);
    }
    if !plan.used_profiles.is_empty() && line.stage >= Stage::Compile {
        return stale::run_and_watch(command, line, &plan.used_profiles);
    }
    Ok(process::become_command(&mut command))
}
