//! `GPU_PGO_INTERVAL`: drains on a timer, for jobs that are killed or that call `_exit`.

use crate::drain::{self, Occasion, Request};
use crate::guest;
use crate::os::process;
use crate::settings;
use std::sync::atomic::{AtomicU32, Ordering};

pub fn start() {
    static STARTED_IN: AtomicU32 = AtomicU32::new(0);
    let Some(interval) = settings::get().interval else {
        return;
    };
    if STARTED_IN.swap(std::process::id(), Ordering::Relaxed) == std::process::id() {
        return;
    }
    let started = process::spawn(Box::new(move || {
        std::thread::sleep(interval);
        while !drain::is_exiting() {
            guest::enter(|| drain::run(&Request::write_all(Occasion::Periodic)));
            std::thread::sleep(interval);
        }
    }));
    if let Err(error) = started {
        warn!("cannot start the thread for GPU_PGO_INTERVAL: {error}");
    }
}
