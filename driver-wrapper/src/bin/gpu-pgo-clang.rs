//! `gpu-pgo cc clang` as one word: runs the `gpu-pgo` beside it, which reads the compiler from this name.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use gpu_pgo_toolchain::process;

fn main() -> ExitCode {
    process::inherited::prepare_for_children();
    let mut arguments = env::args_os();
    let name = arguments.next().unwrap_or_else(|| "gpu-pgo-clang".into());
    let program = env::current_exe()
        .unwrap_or_default()
        .with_file_name("gpu-pgo");
    process::become_command(Command::new(program).arg0(name).args(arguments))
}
