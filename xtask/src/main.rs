//! Set-up, demo, tests, benchmarks and packaging.

mod bench;
mod bundle;
mod choice;
mod demo;
mod dist;
mod environment;
mod fetch;
mod files;
mod matrix;
mod process;
mod scenarios;
mod setup;
mod test;

use anyhow::{Result, bail};
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  demo [--llvm N]     build and run a HIP program, and show its kernel's line counts
  test [ARGS...]      set everything up, then run `cargo test` with ARGS
  env [--llvm 18..24 | --compiler static|amd-7.2|amd-10.0] [--rocm 6.3|6.4|7.2] [--hipcc]
                      print the `export` lines of a working environment
  fetch               set up every toolchain that the tests need
  matrix [--depth short|usual|full] [--only COMPILER,...]
                      test every compiler, and remake the table in docs/compilers.md
  bench [NAME]        run the benchmarks
  scenarios           remake the table that compares us with LLVM's profile_rocm
  bundle              build the CUDA tests for a GPU host that has no clang
  dist                build a relocatable archive";

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask lies inside the workspace")
}

fn dispatch(arguments: &[String]) -> Result<()> {
    let Some((command, rest)) = arguments.split_first() else {
        bail!("no command given\n\n{USAGE}");
    };
    match command.as_str() {
        "demo" => demo::run(rest),
        "test" => test::run(rest),
        "env" => environment::run(rest),
        "fetch" => fetch::run(rest),
        "matrix" => matrix::run(rest),
        "bench" => bench::run(rest),
        "scenarios" => scenarios::run(rest),
        "bundle" => bundle::run(rest),
        "dist" => dist::run(rest),
        "help" | "--help" | "-h" => {
            println!("{USAGE}");
            Ok(())
        }
        unknown => bail!("unknown command `{unknown}`\n\n{USAGE}"),
    }
}

fn main() -> ExitCode {
    match dispatch(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
