//! `GPU_PGO_INTERVAL`: drains on a timer, for jobs that are killed or that call `_exit`.

use crate::life_cycle::PROCESS;
use crate::log::warning;
use crate::os::threads;
use crate::request::{Occasion, Request};
use crate::{drain, guest, settings};
use std::sync::atomic::{AtomicU32, Ordering};

/// Starts the thread, once in each process: a forked child does not inherit it.
pub fn start() {
    static STARTED_IN: AtomicU32 = AtomicU32::new(0);
    let Some(interval) = settings::get().interval else {
        return;
    };
    if STARTED_IN.swap(std::process::id(), Ordering::Relaxed) == std::process::id() {
        return;
    }
    let started = threads::spawn(Box::new(move || {
        std::thread::sleep(interval);
        while !PROCESS.get().is_exiting() {
            guest::enter(|| drain::run(&Request::write_all(Occasion::Periodic)));
            std::thread::sleep(interval);
        }
    }));
    if let Err(error) = started {
        warning!("cannot start the thread for GPU_PGO_INTERVAL: {error}");
    }
}
