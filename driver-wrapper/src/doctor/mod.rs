//! `gpu-pgo doctor`: answers "why did I get nothing?".

pub mod build;
mod destination;
pub mod findings;
pub mod gpus;
mod images;
pub mod libraries;
mod self_test;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use gpu_pgo_profraw::Version;
use gpu_pgo_report::binaries::Binary;
use gpu_pgo_report::text::counted;
use gpu_pgo_toolchain::llvm_tools::{self, CodeTraits, ToolFinder};
use gpu_pgo_toolchain::{Toolchain, process, tested_releases};

use self::findings::Findings;
use crate::emulate;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program, library or code object to examine; without one, a small kernel is built, run and checked
    binary: Option<PathBuf>,
    /// The compiler to examine [default: the first of clang++, amdclang++, hipcc and clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    compiler: Option<OsString>,
    /// Judge by emulated AMD GPUs, such as gfx90a or gfx90a,gfx1100, in place of this machine's
    #[arg(long, value_name = "GPUS")]
    emulate: Option<emulate::Gpus>,
    /// More flags for the small kernel's build, such as --rocm-path
    #[arg(last = true, value_name = "FLAGS", conflicts_with = "binary")]
    flags: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    if let Some(gpus) = arguments.emulate.clone() {
        return Err(restart_on_emulator(&arguments, gpus)?).context("cannot start the emulator");
    }
    let binary = arguments.binary.as_deref().map(Binary::open).transpose()?;
    let mut findings = Findings::default();
    findings.print(format!("gpu-pgo {}", env!("CARGO_PKG_VERSION")));

    findings.heading("Compiler and tools");
    let compiler = check_compiler(&arguments, &mut findings);
    let host_version = binary
        .as_ref()
        .and_then(|binary| binary.host()?.profile_version());
    let compiler_version = (compiler.as_ref())
        .and_then(|(_, toolchain)| Version::new(toolchain.abilities.raw_version.into()).ok());
    if let Some(version) = host_version.or(compiler_version) {
        check_tools(version, &mut findings);
    }
    findings.heading("GPU libraries");
    let dependencies = binary.as_ref().map_or(Vec::new(), libraries::needed_by);
    libraries::check(&dependencies, &mut findings);
    findings.heading("GPUs");
    let gpus = gpus::check(&mut findings);
    match (&binary, compiler) {
        (Some(binary), _) => {
            let libraries = libraries::with_gpu_code(&dependencies);
            images::check(binary, &libraries, &gpus, &mut findings)?;
            findings.heading("Profile files");
            destination::check(Some(binary), &mut findings);
        }
        (None, compiler) => {
            findings.heading("Profile files");
            destination::check(None, &mut findings);
            if let Some((compiler, _)) = compiler {
                findings.heading("Self-test");
                self_test::check(&compiler, &arguments.flags, &gpus, &mut findings)?;
            }
        }
    }
    findings.print(match findings.problems {
        0 => "\nNo problem found.".to_owned(),
        problems => format!("\n{} found.", counted(problems, "problem")),
    });
    Ok(if findings.problems == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Becomes the same command on the emulator, so it returns only on failure.
fn restart_on_emulator(arguments: &Arguments, gpus: emulate::Gpus) -> Result<std::io::Error> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("doctor");
    if let Some(compiler) = &arguments.compiler {
        command.arg("--compiler").arg(compiler);
    }
    match &arguments.binary {
        Some(binary) if binary.as_os_str().as_encoded_bytes().starts_with(b"-") => {
            command.arg(std::path::absolute(binary)?)
        }
        Some(binary) => command.arg(binary),
        None => command.arg("--").args(&arguments.flags),
    };
    let settings = emulate::Settings {
        gpus,
        ..Default::default()
    };
    emulate::prepare(&mut command, &settings)?;
    Ok(command.exec())
}

fn check_compiler(arguments: &Arguments, findings: &mut Findings) -> Option<(OsString, Toolchain)> {
    let names = match &arguments.compiler {
        Some(name) => vec![name.clone()],
        None => llvm_tools::COMPILERS
            .into_iter()
            .filter(|name| process::find_program(name).is_some())
            .map(OsString::from)
            .collect(),
    };
    let mut faults = Vec::new();
    for name in names {
        match Toolchain::probe(&name) {
            Ok(toolchain) => {
                let details = toolchain.findings().into_iter();
                let details = details.map(|(subject, finding)| format!("\n{subject}: {finding}"));
                findings.ok(format_args!(
                    "{} is clang {} ({}), and writes raw profile version {}{}",
                    name.display(),
                    toolchain.abilities.major,
                    toolchain.driver.clang.display(),
                    toolchain.abilities.raw_version,
                    String::from_iter(details)
                ));
                if !toolchain.abilities.counts_through_calls {
                    findings.note("it has no uniform counters, so reports will not show divergence; clang 23 has them");
                }
                faults.iter().for_each(|fault| findings.note(fault));
                return Some((name, toolchain));
            }
            Err(fault) => faults.push(format!("{fault:#}")),
        }
    }
    let fault = faults
        .into_iter()
        .next()
        .unwrap_or_else(|| "there is no clang on PATH".to_owned());
    // It is a problem, except on a machine that only runs the binary and so needs no compiler.
    if arguments.binary.is_some() && arguments.compiler.is_none() {
        findings.note(fault);
    } else {
        findings.problem(
            fault,
            format_args!(
                "put {} on PATH, or name it with --compiler",
                tested_releases()
            ),
        );
    }
    None
}

fn check_tools(version: Version, findings: &mut Findings) {
    let found = ToolFinder::default().for_report(version, CodeTraits::default());
    match found.and_then(|tools| Ok((tools.cov()?, tools))) {
        Ok((cov, tools)) => {
            findings.ok(llvm_tools::describe(&tools.profdata));
            findings.ok(llvm_tools::describe(&cov));
            if let Some(number) = tools.convert_to {
                findings.note(format_args!(
                    "they read raw profile version {number}, to which `gpu-pgo report` converts; `gpu-pgo merge` needs the llvm-profdata of {}",
                    version.llvm_releases()
                ));
            }
        }
        Err(fault) => findings.problem(
            format_args!("{fault:#}"),
            "install llvm-profdata and llvm-cov of the compiler's release wherever you merge and report",
        ),
    }
}
