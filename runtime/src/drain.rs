//! One drain: wait for kernels, then have each vendor's source settle its images.

use crate::amd::source::Amd;
use crate::cuda::source::Cuda;
use crate::life_cycle::{Event, PROCESS};
use crate::request::{Occasion, Request};
use crate::source::{Source, warn_of_running_kernel};
use crate::{guest, settings};
use once_cell::race::OnceBox;
use std::time::Instant;

static SOURCES: [&dyn Source; 2] = [&Amd, &Cuda];

static LOOK_AGAIN: OnceBox<fn()> = OnceBox::new();

/// Has each drain start by looking for GPU runtimes. That installs hooks, which lie above this layer.
pub fn before_each(look_again: fn()) {
    let _ = LOOK_AGAIN.set(Box::new(look_again));
}

/// Says whether all went well. What did not has been reported.
pub fn run(request: &Request) -> bool {
    if !guest::may_use_gpus() {
        return true;
    }
    if let Some(look_again) = LOOK_AGAIN.get() {
        look_again();
    }
    if matches!(request.occasion, Occasion::Asked | Occasion::Exit) {
        wait_for_kernels(request.occasion, &|deadline| {
            let started = SOURCES.iter().filter(|source| source.is_started());
            started
                .filter(|source| !source.wait(request.occasion, deadline))
                .count()
                == 0
        });
    }
    let failures = SOURCES.iter().filter(|source| !source.drain(request));
    failures.count() == 0
}

pub fn run_at_exit() -> bool {
    let succeeded = run(&Request::write_all(Occasion::Exit));
    PROCESS.apply(Event::DrainedAtExit);
    succeeded
}

pub fn is_any_runtime_started() -> bool {
    SOURCES.iter().any(|source| source.is_started())
}

/// Gives `wait` the time of `GPU_PGO_WAIT`, and reports it if that says that kernels have outlasted it.
pub fn wait_for_kernels(occasion: Occasion, wait: &dyn Fn(Instant) -> bool) {
    if PROCESS.get().waits_for_kernels() && !wait(Instant::now() + settings::get().wait) {
        if occasion == Occasion::Exit {
            PROCESS.apply(Event::GaveUpAtExit);
        }
        warn_of_running_kernel();
    }
}
