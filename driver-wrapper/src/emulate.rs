//! `gpu-pgo emulate`: runs a command with the emulator preloaded.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result};
pub use gpu_pgo_emulator_settings::{GPUS_VARIABLE, Gpus, Settings};

use crate::{payload, process};

const PRELOAD: &str = "LD_PRELOAD";

#[derive(clap::Args)]
pub struct Arguments {
    /// One to eight GPUs, with commas between: gfx90a, gfx1100, or a target id such as gfx90a:sramecc+:xnack-
    #[arg(long, value_name = "LIST", default_value_t)]
    gpus: Gpus,
    /// Let the CPU read and write device memory, and the GPUs each other's
    #[arg(long)]
    large_bar: bool,
    /// Hold each of the program's kernels back for this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0)]
    dispatch_delay: u32,
    /// Write what each GPU did for each process to this file
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the command, so its status, its signals and its terminal are its own.
pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let settings = Settings {
        gpus: arguments.gpus,
        large_bar: arguments.large_bar,
        dispatch_delay: Duration::from_millis(arguments.dispatch_delay.into()),
        statistics: arguments
            .stats
            .as_deref()
            .map(start_statistics)
            .transpose()?,
    };
    let (program, rest) = arguments
        .command
        .split_first()
        .context("no command to run")?;
    let mut command = Command::new(program);
    prepare(command.args(rest), &settings)?;
    let error = command.exec();
    process::say(format_args!(
        "error: cannot run {}: {error}",
        process::quote(program)
    ));
    // The statuses of a shell.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
        127
    } else {
        126
    }))
}

/// Makes `command` and its children run on the emulator, in place of any that this process is on.
pub fn prepare(command: &mut Command, settings: &Settings) -> Result<()> {
    for (name, value) in settings.to_environment() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // It is meant for a real card, and would make ROCm load code for another chip than the emulated one.
    command.env_remove("HSA_OVERRIDE_GFX_VERSION");
    preload(command, &payload::EMULATOR.path()?)
}

/// Adds `library` to the end of the command's `LD_PRELOAD`, and drops any other of its name.
pub fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let earlier = match command.get_envs().find(|(name, _)| *name == PRELOAD) {
        Some((_, value)) => value.map(OsStr::to_owned),
        None => std::env::var_os(PRELOAD),
    };
    let earlier = earlier.unwrap_or_default();
    let is_replaced = |entry: &[u8]| {
        let path = Path::new(OsStr::from_bytes(entry));
        path.read_link().as_deref().unwrap_or(path).file_name() == library.file_name()
    };
    let added = preloadable_name(library)?;
    let entries: Vec<_> = earlier
        .as_bytes()
        .split(is_separator)
        .filter(|entry| !entry.is_empty() && !is_replaced(entry))
        .chain([added.as_os_str().as_bytes()])
        .collect();
    command.env(PRELOAD, OsString::from_vec(entries.join(&b':')));
    Ok(())
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b' ' | b':')
}

/// `LD_PRELOAD` has no quoting, so an awkward path is replaced by the name of a descriptor that this
/// process keeps open, also across `exec`.
#[allow(unsafe_code)]
fn preloadable_name(library: &Path) -> Result<PathBuf> {
    /// Above those that scripts redirect.
    const LOWEST_DESCRIPTOR: i32 = 200;

    let library = path::absolute(library)?;
    let bytes = library.as_os_str().as_bytes();
    if !bytes.iter().any(|byte| is_separator(byte) || *byte == b'$') {
        return Ok(library);
    }
    let cannot_open = || format!("cannot open {}", library.display());
    let file = File::open(&library).with_context(cannot_open)?;
    // SAFETY: the call takes only integers.
    let descriptor = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD, LOWEST_DESCRIPTOR) };
    if descriptor < 0 {
        return Err(std::io::Error::last_os_error()).with_context(cannot_open);
    }
    Ok(format!("/proc/{}/fd/{descriptor}", std::process::id()).into())
}

/// Empties the file, and returns a name for it that holds in any directory.
fn start_statistics(file: &Path) -> Result<PathBuf> {
    File::create(file).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(path::absolute(file)?)
}
