//! `gpu-pgo cc`: runs a compiler with the arguments that its plan adds.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use gpu_pgo_toolchain::{Toolchain, process};

use super::command_line::Stage;
use super::counter_mode::CountingOptions;
use super::invocation::{ALREADY_WRAPPED, Invocation};
use super::machine::ThisMachine;
use super::plan::{self, Plan};
use super::{ccache, cuda_mapping, profile_rocm, replay, sccache, stale, unit_id};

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
    let mut invocation = Invocation::read(arguments.command)?;
    let choices = arguments.counting.resolve()?;
    let announce = |command: &Command| {
        if arguments.verbose
            || std::env::var_os("GPU_PGO_CC_VERBOSE")
                .is_some_and(|value| !value.is_empty() && value != "0")
        {
            process::say(process::pasteable(command));
        }
    };
    let is_wrapped = std::env::var_os(ALREADY_WRAPPED).is_some();
    if !is_wrapped && sccache::is_looking_up(&invocation) {
        return sccache::preprocess(&invocation, choices);
    }
    if is_wrapped || invocation.line.inputs.is_empty() || !invocation.line.has_profile_flag() {
        let mut command = invocation.command(&invocation.args);
        announce(&command);
        return Ok(process::become_command(&mut command));
    }

    let sccache = invocation.take_sccache();
    let Invocation { line, args, .. } = &invocation;
    let toolchain = Toolchain::probe(&invocation.compiler)?;
    let machine = ThisMachine {
        toolchain: &toolchain,
        choices,
        runs_compiler: true,
    };
    let directory = std::env::current_dir().unwrap_or_default();
    let unit_id = unit_id::flag(line, &invocation.words, &directory);
    if let Some(sccache) = sccache.filter(|_| sccache::can_take(line, &machine)) {
        // The id depends on the order of the arguments, which sccache changes.
        let only_id = Plan {
            compile: unit_id.into_iter().collect(),
            ..Plan::default()
        };
        let mut command = Command::new(sccache);
        command.arg(sccache::stand_in(&invocation.compiler, choices)?);
        announce(command.args(only_id.apply(line, args, false)));
        return Ok(process::become_command(&mut command));
    }
    let mut plan = plan::make(line, &toolchain, &machine)?;
    if plan.has_cuda_mapping {
        plan.compile.extend(cuda_mapping::directory_flags(line)?);
    }
    plan.compile.extend(unit_id);
    ccache::reveal_inputs(&mut plan, line, &machine)?;
    if ccache::has_given_up(&invocation) {
        process::warn(
            "ccache takes the compiler for a second source, and caches nothing; change the order to `gpu-pgo cc ccache COMPILER`",
        );
    }
    plan.warnings.iter().for_each(process::warn);
    let args = &match plan.host_link.is_empty() || line.cl_mode {
        true => args.clone(),
        false => profile_rocm::replace(args)?,
    };
    if plan.rewrites_device_code
        && !toolchain.abilities.loads_libraries
        && !replay::only_lists(&invocation.words)
    {
        // A launcher would answer for the jobs that we have to run ourselves.
        if invocation.runs_ccache() && line.stage == Stage::Compile {
            process::warn(
                "ccache caches nothing between gpu-pgo and a statically linked clang; change the order to `ccache gpu-pgo-clang++`",
            );
        }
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
