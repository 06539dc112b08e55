//! What became of a run's processes, by its log.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gpu_pgo_contract::run_log::{self, Kind};

#[derive(Debug, Default, PartialEq)]
pub struct Processes {
    /// The programs and libraries that have the runtime, and the programs that used a GPU.
    pub binaries: BTreeSet<PathBuf>,
    pub used_gpu: bool,
    /// How many processes of each binary never wrote their last counts.
    pub unfinished: BTreeMap<PathBuf, usize>,
    pub unfinished_used_gpu: bool,
    /// The host profiles that lie outside the run's folder, and the binaries that wrote them.
    pub elsewhere: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Each of the runtime's warnings, and how often it came.
    pub warnings: BTreeMap<String, usize>,
    /// The names of the machines that they ran on.
    pub hosts: BTreeSet<String>,
}

/// One program in one process.
#[derive(Default)]
struct Life {
    binary: Option<PathBuf>,
    has_started: bool,
    used_gpu: bool,
    has_ended: bool,
    elsewhere: Vec<PathBuf>,
}

impl Processes {
    pub fn from_log(log: &[u8]) -> Self {
        let mut processes = Self::default();
        let mut lives: HashMap<&str, Life> = HashMap::new();
        for record in run_log::decode(log) {
            let life = lives.entry(record.process).or_default();
            let path = || PathBuf::from(OsStr::from_bytes(record.subject));
            match record.kind {
                Kind::Started | Kind::UsedGpu => {
                    // After `exec`, or once the system gives the number out again, it is another's.
                    if record.kind == Kind::Started && life.has_started {
                        processes.add(std::mem::take(life));
                    }
                    life.binary.get_or_insert_with(path);
                    life.has_started |= record.kind == Kind::Started;
                    life.used_gpu |= record.kind == Kind::UsedGpu;
                    life.has_ended = false;
                    processes.binaries.insert(path());
                }
                Kind::Ended => life.has_ended = true,
                Kind::WritesElsewhere => life.elsewhere.push(path()),
                Kind::Warned => {
                    let warning = String::from_utf8_lossy(record.subject).into_owned();
                    *processes.warnings.entry(warning).or_default() += 1;
                }
            }
        }
        for (process, life) in lives {
            let host = process.split_once('@').map(|(_, host)| host.to_owned());
            processes.hosts.extend(host);
            processes.add(life);
        }
        processes
    }

    fn add(&mut self, life: Life) {
        self.used_gpu |= life.used_gpu;
        for profile in life.elsewhere {
            let writers = self.elsewhere.entry(profile).or_default();
            writers.extend(life.binary.clone());
        }
        if let Some(binary) = life.binary.filter(|_| !life.has_ended) {
            *self.unfinished.entry(binary).or_default() += 1;
            self.unfinished_used_gpu |= life.used_gpu;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_its_number_and_host_and_may_hold_one_program_after_another() {
        let records = [
            (Kind::Started, "1@a", "/launcher"),
            (Kind::Started, "1@b", "/killed"),
            (Kind::UsedGpu, "1@b", "/python"),
            (Kind::Started, "1@a", "/test"),
            (Kind::WritesElsewhere, "1@a", "/own.profraw"),
            (Kind::Ended, "1@a", ""),
            (Kind::Started, "1@a", "/killed"),
            (Kind::Ended, "2@a", ""),
        ];
        let log = records.map(|(kind, process, subject)| {
            let subject = subject.as_bytes();
            run_log::Record {
                kind,
                process,
                subject,
            }
            .encode()
        });
        let processes = Processes::from_log(&log.concat());
        let unfinished = [("/launcher".into(), 1), ("/killed".into(), 2)];
        assert_eq!(processes.unfinished, unfinished.into());
        assert!(processes.unfinished_used_gpu);
        let elsewhere = [("/own.profraw".into(), ["/test".into()].into())];
        assert_eq!(processes.elsewhere, elsewhere.into());
        assert_eq!(processes.binaries.len(), 4);
    }
}
