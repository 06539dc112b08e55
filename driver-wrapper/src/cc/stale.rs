//! Names the profile when clang finds that one no longer fits the source; clang's own warnings do not.

use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use gpu_pgo_contract::target::processor;
use gpu_pgo_toolchain::process;

use super::command_line::CommandLine;
use super::plan::UsedProfile;

const COMPLAINTS: [&str; 5] = [
    "no profile data available for file",
    "profile data may be out of date",
    "function control flow change detected",
    "function basic block count change detected",
    "Inconsistent number of counts",
];

/// Runs the compiler, passing its diagnostics on as they come.
pub fn run_and_watch(
    mut command: Command,
    line: &CommandLine,
    used: &[UsedProfile],
) -> Result<ExitCode> {
    if std::io::stderr().is_terminal()
        && line.end_of_options.is_none()
        && !line.sets_colour
        && wants_colour()
    {
        command.arg("-fcolor-diagnostics");
    }
    let mut child = process::spawn_tied(command.stderr(Stdio::piped()))?;
    let mut diagnostics =
        BufReader::new(child.stderr.take().context("the compiler has no stderr")?);
    let mut watch = Watch {
        used,
        complained: false,
        stale: Vec::new(),
    };
    let mut text = Vec::new();
    while diagnostics.read_until(b'\n', &mut text)? > 0 {
        let _ = std::io::stderr().write_all(&text);
        watch.read(&String::from_utf8_lossy(&text));
        text.clear();
    }
    for file in watch.finish() {
        process::warn(format_args!(
            "the profile {} is stale: it was not collected from this version of the source",
            file.display()
        ));
    }
    Ok(process::end_like(child.wait()?))
}

fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
}

struct Watch<'a> {
    used: &'a [UsedProfile],
    /// There was a complaint since the last side finished.
    complained: bool,
    stale: Vec<&'a Path>,
}

impl<'a> Watch<'a> {
    fn read(&mut self, line: &str) {
        if COMPLAINTS.iter().any(|complaint| line.contains(complaint)) {
            self.complained = true;
        } else if let Some((_, side)) = line.split_once(" generated when compiling for ") {
            self.blame(Some(side.trim_end().trim_end_matches('.')));
        }
    }

    /// Puts the complaints so far down to one side's profile, or to all if the side is unknown.
    fn blame(&mut self, side: Option<&str>) {
        if !std::mem::take(&mut self.complained) {
            return;
        }
        let is_for =
            |used: &UsedProfile, side: Option<&str>| used.side.as_deref().map(processor) == side;
        let side_has_its_own = self.used.iter().any(|used| is_for(used, side));
        for used in self.used {
            let is_blamed = side.is_none() || is_for(used, side.filter(|_| side_has_its_own));
            if is_blamed && !self.stale.contains(&used.file.as_path()) {
                self.stale.push(&used.file);
            }
        }
    }

    fn finish(mut self) -> Vec<&'a Path> {
        self.blame(None);
        self.stale
    }
}
