//! Running other programs, and ending the way they did.

pub mod inherited;
mod tied;

pub use tied::{spawn_tied, tie};

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, setrlimit};
use signal_hook::low_level::{emulate_default_handler, raise};

/// A program failed and has said why itself. As an error, it ends `gpu-pgo` silently in the same way.
#[derive(Debug)]
pub struct Failed(pub ExitStatus);

impl Display for Failed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::error::Error for Failed {}

/// Prints one line of our own on stderr, in one write so that parallel builds do not interleave it.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("gpu-pgo: {message}\n").as_bytes());
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// The command as a line for a shell.
pub fn pasteable(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(quote).collect::<Vec<_>>().join(" ")
}

/// [`shell_word`] as text, for a message. Bytes that are not UTF-8 are spelt as bash reads them.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let escaped = |_| format!("$'{}'", word.as_ref().as_bytes().escape_ascii());
    shell_word(&word).into_string().unwrap_or_else(escaped)
}

/// The word, quoted if a shell needs that.
pub fn shell_word(word: impl AsRef<OsStr>) -> OsString {
    let bytes = word.as_ref().as_bytes();
    // shlex would quote `-fa=b,c` too, and `$(gpu-pgo flags)` would hand those quotes to the compiler.
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=+,./:@%".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return word.as_ref().to_owned();
    }
    let quoted = shlex::bytes::Quoter::new().allow_nul(true).quote(bytes);
    OsString::from_vec(quoted.expect("only a NUL is refused").into_owned())
}

/// Runs a helper to its end. A failure is an error with the command and what it printed.
pub fn capture(command: &mut Command) -> Result<Output> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    if !output.status.success() {
        bail!(
            "this command failed ({}):\n  {}\n{}",
            output.status,
            pasteable(command),
            String::from_utf8_lossy(&output.stderr).trim_end()
        );
    }
    Ok(output)
}

/// The file that a shell would run for this name.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

pub fn is_program(path: &Path) -> bool {
    find_program(Path::new(".").join(path)).is_some()
}

/// The command takes this process over, so its output, status, signals and terminal are its own.
/// This returns only if it cannot start.
pub fn become_command(command: &mut Command) -> ExitCode {
    let error = inherited::hand_on(command).exec();
    cannot_start(command.get_program(), &error)
}

/// Says so, and returns the status that a shell would.
pub fn cannot_start(program: impl AsRef<OsStr>, error: &io::Error) -> ExitCode {
    say(format_args!(
        "error: cannot run {}: {error}",
        quote(program)
    ));
    ExitCode::from(match error.kind() {
        ErrorKind::NotFound => 127,
        _ => 126,
    })
}

/// The child's exit code; if a signal ended the child, this process dies of the same signal.
pub fn share_fate(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else {
        return status.code().unwrap_or(1) as u8;
    };
    // The child's core file is the one of interest.
    let no_core = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    let _ = setrlimit(Resource::Core, no_core);
    let _ = emulate_default_handler(signal);
    // That call returns for signals that it does not know to be deadly, such as the real-time ones.
    let _ = raise(signal);
    128 + signal as u8
}

pub fn end_like(status: ExitStatus) -> ExitCode {
    share_fate(status).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_every_word() {
        let words: [&[u8]; 7] = [
            b"",
            b"a b",
            b"it's",
            b"$HOME `id` \\\"",
            b"*",
            b"\n",
            b"\xff!",
        ];
        for word in words {
            let script = [
                b"printf %s ",
                shell_word(OsStr::from_bytes(word)).as_bytes(),
            ]
            .concat();
            let printed = capture(Command::new("sh").arg("-c").arg(OsStr::from_bytes(&script)));
            assert_eq!(printed.unwrap().stdout, word);
            let script = format!("printf %s {}", quote(OsStr::from_bytes(word)));
            let printed = capture(Command::new("bash").args(["-c", &script]));
            assert_eq!(printed.unwrap().stdout, word);
        }
    }

    #[test]
    fn a_compilers_flag_stays_bare() {
        for flag in [
            "-Wl,-z,now",
            "-fprofile-generate=a/%m.profraw",
            "--offload-arch=gfx90a:xnack+",
        ] {
            assert_eq!(quote(flag), flag);
        }
    }
}
