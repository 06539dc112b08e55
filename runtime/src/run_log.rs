//! Tells `gpu-pgo run` what becomes of this process's counts. Nothing here takes a lock.

use crate::os::{file, process, signals};
use gpu_pgo_contract::run_log::{Kind, Record};
use gpu_pgo_contract::variables;
use once_cell::race::OnceBox;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

/// Each holds the process that has said so, since a forked child has to say it again.
static STARTED: AtomicU32 = AtomicU32::new(0);
static USED_GPU: AtomicU32 = AtomicU32::new(0);

/// The first call, which is made as the first module opens, reads the variable.
fn path() -> Option<&'static Path> {
    static PATH: OnceBox<Option<PathBuf>> = OnceBox::new();
    let read = || Box::new(std::env::var_os(variables::RUN_LOG).map(PathBuf::from));
    PATH.get_or_init(read).as_deref()
}

/// The folder of the profiles, if this process is under `gpu-pgo run`.
pub fn folder() -> Option<&'static Path> {
    path()?.parent()
}

fn is_first_time(said: &AtomicU32) -> bool {
    path().is_some() && said.swap(std::process::id(), Ordering::Relaxed) != std::process::id()
}

pub fn started(module: &Path) {
    if is_first_time(&STARTED) {
        append(Kind::Started, module.as_os_str().as_bytes());
    }
}

pub fn used_gpu() {
    if is_first_time(&USED_GPU) {
        let program = std::env::current_exe().unwrap_or_default();
        append(Kind::UsedGpu, program.as_os_str().as_bytes());
    }
}

pub fn ended() {
    let said = [&STARTED, &USED_GPU].map(|said| said.swap(0, Ordering::Relaxed));
    if said.contains(&std::process::id()) {
        append(Kind::Ended, b"");
    }
}

pub fn writes_to(host_file: &Path) {
    if let (Some(folder), Ok(file)) = (folder(), std::path::absolute(host_file))
        && !file.starts_with(folder)
    {
        append(Kind::WritesElsewhere, file.as_os_str().as_bytes());
    }
}

pub fn warned(text: &str) {
    append(Kind::Warned, text.as_bytes());
}

/// A failure is passed over: the log is gone once `run` has ended, and only its advice depends on it.
fn append(kind: Kind, subject: &[u8]) {
    let Some(Ok(mut log)) = path().map(|path| file::open(File::options().append(true), path))
    else {
        return;
    };
    let host = process::host_name();
    let process = &format!("{}@{}", std::process::id(), String::from_utf8_lossy(&host));
    let record = Record {
        kind,
        process,
        subject,
    };
    let _ = signals::without_write_signals(|| log.write(&record.encode()));
}
