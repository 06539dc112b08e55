//! What is known of a run once its command has ended.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use gpu_pgo_report::model::Side;
use gpu_pgo_report::text::{a_few, counted};
use gpu_pgo_toolchain::process;
use signal_hook::low_level::signal_name;

use super::processes::Processes;
use crate::doctor::findings::Problem;
use crate::emulate;

pub struct Outcome<'a> {
    pub command: &'a [OsString],
    pub directory: &'a Path,
    pub emulated: Option<&'a emulate::Gpus>,
    pub preloads_runtime: bool,
    pub drains_periodically: bool,
    pub status: ExitStatus,
    pub processes: Processes,
    /// The sides that got a profile.
    pub written: BTreeSet<Side>,
}

impl Outcome<'_> {
    /// The signal that ended the command, or a program whose status the command passed on.
    pub fn signal(&self) -> Option<String> {
        let name = |signal| signal_name(signal).map_or(format!("signal {signal}"), String::from);
        match self.status.signal() {
            Some(signal) => Some(format!("the run ended with {}", name(signal))),
            None => {
                let code = self.status.code()?;
                let signal = signal_name(code.checked_sub(128)?)?;
                Some(format!(
                    "the run ended with status {code}, which stands for {signal}"
                ))
            }
        }
    }

    /// Names the programs that never reached their exit.
    pub fn early_ends(&self) -> Option<Problem> {
        let unfinished = &self.processes.unfinished;
        if unfinished.is_empty() {
            return None;
        }
        let programs = a_few(unfinished.iter().map(|(binary, &count)| match count {
            1 => short_name(binary),
            _ => format!("{} ({})", short_name(binary), counted(count, "time")),
        }));
        let unknown = "a crash, a kill or `exec` does that, unless it is still running";
        let how = self.signal().unwrap_or(unknown.to_owned());
        Some(Problem::new(
            format_args!("{programs} never reached the exit, where counts are written; {how}"),
            self.fix_for_early_end(self.processes.unfinished_used_gpu),
        ))
    }

    pub fn fix_for_early_end(&self, used_gpu: bool) -> &'static str {
        match (used_gpu, self.drains_periodically) {
            (false, _) => "let it exit, or have it call __llvm_profile_write_file() first",
            (true, false) => {
                "let it exit, or add --drain-every SECONDS to keep the GPUs' counts up to then"
            }
            (true, true) => {
                "the GPUs' counts are kept up to the last periodic drain; for the rest and the host's, let it exit"
            }
        }
    }
}

/// The path as a word for a shell in this directory.
pub fn short_name(path: &Path) -> String {
    let here = std::env::current_dir().ok();
    match here.and_then(|here| path.strip_prefix(here).ok()) {
        Some(below) if below.as_os_str().is_empty() => ".".to_owned(),
        Some(below) => process::quote(below),
        None => process::quote(path),
    }
}
