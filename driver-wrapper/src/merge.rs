//! `gpu-pgo merge`: one indexed profile for the host and one for each architecture, with its launch values.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gpu_pgo_report::console::{self, Style, Table};
use gpu_pgo_report::profiles::{self, Pool, launch_values};
use gpu_pgo_report::text::counted;
use gpu_pgo_toolchain::{overwrite, process};

use crate::jit;
use crate::options::{LlvmBin, Profiles};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    profiles: Profiles,
    /// The host's profile; each architecture's is written beside it, as ARCH.FILE
    #[arg(short, long, value_name = "FILE", default_value = "default.profdata")]
    output: PathBuf,
    #[command(flatten)]
    llvm: LlvmBin,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let output = &arguments.output;
    ensure!(
        !output.is_dir() && !output.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "{} is a directory; give -o a file name, such as {}",
        output.display(),
        output.join("default.profdata").display()
    );
    ensure!(
        output.is_file() || !output.exists(),
        "{} is not a regular file, and -o also names the files beside it",
        output.display()
    );
    overwrite::check(output, overwrite::Output::IndexedProfile)?;
    let pool = Pool::read_some(&arguments.profiles.directory)?;
    let has_run_time_code = !jit::code_objects(&arguments.profiles.directory)?.is_empty();
    let merged = profiles::merge(&pool, output, &arguments.llvm.finder(), has_run_time_code)?;
    let values = launch_values::merge(&arguments.profiles.directory, &merged)?;

    let mut table = Table::new("<><");
    for (side, profile) in &merged {
        let destination = format!("-> {}", profile.path.display());
        table.row(
            Style::Plain,
            [
                side.to_string(),
                counted(profile.files, "file"),
                destination,
            ],
        );
        if let Some(values) = values.get(side) {
            let destination = format!("-> {}", values.path.display());
            let kernels = counted(values.kernels, "kernel");
            table.row(Style::Plain, [String::new(), kernels, destination]);
        }
    }
    let flag = if merged.values().any(|profile| profile.version.is_ir_level()) {
        "-fprofile-use="
    } else {
        "-fprofile-instr-use="
    };
    let mut flag = OsString::from(flag);
    flag.push(std::path::absolute(output).context("cannot find the current directory")?);
    let privacy = match values.is_empty() {
        true => "",
        false => {
            "The launch values are arguments that the program gave its kernels; keep them as private as its data.\n"
        }
    };
    console::print(&format!(
        "{}\n{privacy}Build through `gpu-pgo cc` with this flag, and each side gets its own profile:\n  {}\n",
        table.render(""),
        process::quote(flag)
    ))?;
    Ok(ExitCode::SUCCESS)
}
