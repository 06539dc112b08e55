//! One drain: wait for kernels, then have each vendor's source settle its images.

use crate::amd::source::Amd;
use crate::cuda::source::Cuda;
use crate::life_cycle::{Event, PROCESS};
use crate::request::{Occasion, Request};
use crate::settings;
use crate::source::{Source, warn_of_running_kernel};
use std::time::Instant;

static SOURCES: [&dyn Source; 2] = [&Amd, &Cuda];

/// Says whether all went well. What did not has been reported.
pub fn run(request: &Request) -> bool {
    if matches!(request.occasion, Occasion::Asked | Occasion::Exit) {
        wait_for_kernels(request.occasion);
    }
    let failures = SOURCES.iter().filter(|source| !source.drain(request));
    failures.count() == 0
}

pub fn run_at_exit() {
    run(&Request::write_all(Occasion::Exit));
    PROCESS.apply(Event::DrainedAtExit);
}

pub fn is_any_runtime_started() -> bool {
    SOURCES.iter().any(|source| source.is_started())
}

/// Waits on every vendor's GPUs, for `GPU_PGO_WAIT` in all.
pub fn wait_for_kernels(occasion: Occasion) {
    if !PROCESS.get().waits_for_kernels() {
        return;
    }
    let deadline = Instant::now() + settings::get().wait;
    let mut started = SOURCES.iter().filter(|source| source.is_started());
    if !started.all(|source| source.wait(occasion, deadline)) {
        if occasion == Occasion::Exit {
            PROCESS.apply(Event::GaveUpAtExit);
        }
        warn_of_running_kernel();
    }
}
