//! A compiler's command, taken apart into its launchers, the compiler and the arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use gpu_pgo_toolchain::response_file::{self, Quoting, Word};
use gpu_pgo_toolchain::{FileIdentity, process};

use super::command_line::CommandLine;

/// Set for the compiler, so that a command that passes through us twice is changed once.
pub const ALREADY_WRAPPED: &str = "GPU_PGO_WRAPPED";
pub const SCCACHE: &str = "sccache";
/// Programs that take the compiler as their first argument.
const LAUNCHERS: [&str; 5] = ["ccache", SCCACHE, "buildcache", "distcc", "icecc"];

pub struct Invocation {
    pub launchers: Vec<OsString>,
    pub compiler: OsString,
    pub args: Vec<OsString>,
    /// The arguments with their response files expanded.
    pub words: Vec<Word>,
    pub line: CommandLine,
}

impl Invocation {
    pub fn read(mut launchers: Vec<OsString>) -> Result<Self> {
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
    pub fn runs_ccache(&self) -> bool {
        let first = process::find_program(self.launchers.first().unwrap_or(&self.compiler));
        first
            .and_then(|program| program.canonicalize().ok())
            .is_some_and(|program| program.ends_with("ccache"))
    }

    /// Takes sccache out of the command, where it is a launcher or a link under the compiler's name.
    pub fn take_sccache(&mut self) -> Option<OsString> {
        if let Some(at) = (self.launchers.iter()).position(|word| file_name(word) == SCCACHE) {
            return Some(self.launchers.remove(at));
        }
        let identity = FileIdentity::of;
        let compiler = process::find_program(&self.compiler)?;
        let sccache = (compiler
            .canonicalize()
            .ok()
            .filter(|real| real.ends_with(SCCACHE)))
        .or_else(|| {
            process::find_program(SCCACHE).filter(|it| identity(it) == identity(&compiler))
        })?;
        // Such a link stands for the next program of its name.
        self.compiler = std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|folder| folder.join(file_name(&self.compiler)))
            .find(|next| process::is_program(next) && identity(next) != identity(&sccache))?
            .into();
        Some(sccache.into())
    }

    pub fn command(&self, args: &[OsString]) -> Command {
        let mut words = self.launchers.iter().chain([&self.compiler]).chain(args);
        let mut command = Command::new(words.next().unwrap_or(&self.compiler));
        command.args(words);
        command
    }
}

/// The file name of the program that started us, which is empty if that is not to be found.
pub fn parent_name() -> String {
    let parent = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    file_name(parent.unwrap_or_default().as_os_str())
}

pub fn file_name(program: &OsStr) -> String {
    Path::new(program)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
