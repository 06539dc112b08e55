//! Runs LLVM-style GPU tests. Under the names `FileCheck` and `not` it is those tools.

mod runner;

use run_gpu_tests::{filecheck, not};
use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let program = PathBuf::from(arguments.next().unwrap_or_default());
    ExitCode::from(match program.file_name().and_then(|name| name.to_str()) {
        Some("FileCheck") => filecheck::main(arguments),
        Some("not") => not::main(arguments),
        Some(runner::probe::PROGRAM) => runner::probe::main(arguments),
        _ => runner::main(arguments).unwrap_or_else(|error| {
            eprintln!("run_gpu_tests: {error:#}");
            2
        }),
    })
}
