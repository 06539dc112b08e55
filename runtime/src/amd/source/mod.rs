//! Images on AMD GPUs. The HSA pass finds them all; the shadow pass is a second way to those that
//! clang 23 registered with HIP.

mod hsa_pass;
mod identities;
mod locked;
mod memory;
mod prefetched;
pub mod queues;
mod reach;
mod read_ahead;
mod resident;
pub mod saved;
mod shadow_pass;
pub mod table;
pub mod wait;

use crate::amd::bindings::hsa::{Executable, Hsa, copy, faults};
use crate::amd::copies;
use crate::amd::life_cycle::{Event, HSA};
use crate::life_cycle::PROCESS;
use crate::request::{Occasion, Request};
use crate::settings;
use crate::source::Source;
use hsa_pass::Summary;
use locked::Locked;
use prefetched::Prefetched;
use std::time::Instant;
use wait::Moment;

pub struct Amd;

impl Source for Amd {
    fn is_started(&self) -> bool {
        Hsa::bound().is_some_and(Hsa::is_started)
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        match occasion {
            Occasion::Exit => wait::for_kernels(Moment::Exit, deadline),
            _ => wait::for_kernels(Moment::Running, deadline),
        }
    }

    fn drain(&self, request: &Request) -> bool {
        let summary = run_passes(request);
        // The drains that repeat are noted only when they find something.
        let repeats = request.occasion == Occasion::Periodic || PROCESS.get().is_exiting();
        if !repeats || summary.drained > 0 {
            summary.note();
        }
        copies::check() && !summary.has_failed
    }
}

fn run_passes(request: &Request) -> Summary {
    let mut summary = Summary::default();
    let wanted = locked::if_running(|residents, loader| {
        let left = hsa_pass::visit_all(residents, loader, request, &mut summary)?;
        // HIP forgets its shadows as modules are destroyed, and must not be called inside `dlclose`.
        let may_ask_hip = request.occasion != Occasion::Unload && !PROCESS.get().is_exiting();
        Ok((settings::get().shadow_pass && may_ask_hip)
            .then(|| shadow_pass::wanted(residents, loader, &left, request)))
    });
    match wanted.map(Option::flatten) {
        Ok(Some(wanted)) => summary.has_failed |= !shadow_pass::drain(wanted, request),
        Ok(None) => {}
        Err(cause) => summary.fail(&cause),
    }
    summary
}

/// An executable that has had its last drain. No other can start until this is dropped.
pub struct Retired {
    _locked: Locked,
    /// A copy that we have given up on may yet touch it.
    pub must_stay_loaded: bool,
}

/// Unless it must stay loaded, the executable must be destroyed before the result is dropped.
pub fn retire(hsa: &'static Hsa, executable: Executable) -> Retired {
    wait::for_our_own_thread();
    let mut locked = Locked::new();
    let mut summary = Summary::default();
    let request = Request::write_all(Occasion::Unload);
    let outcome = locked.with_loader(hsa, |residents, loader| {
        // What is not listed is a bad handle, which HSA will report to the program.
        let is_listed = || {
            loader
                .executables()
                .map_or(true, |all| all.contains(&executable))
        };
        if residents.knows(executable) || is_listed() {
            let nothing = &Prefetched::default();
            hsa_pass::visit(
                residents,
                loader,
                executable,
                nothing,
                &request,
                &mut summary,
            );
        }
        Ok(())
    });
    if let Err(cause) = outcome {
        summary.fail(&cause);
    }
    let must_stay_loaded = copy::must_stay_loaded(executable);
    if !must_stay_loaded {
        locked.residents().forget(executable);
    }
    Retired {
        _locked: locked,
        must_stay_loaded,
    }
}

/// Drains every executable, ahead of a shut-down that may destroy them all.
pub fn retire_all() {
    let summary = run_passes(&Request::write_all(Occasion::Unload));
    if summary.drained > 0 {
        summary.note();
    }
}

/// Waits for the drain that is under way, and stops all later calls into HSA but those from its own hooks.
pub fn close() {
    wait::for_our_own_thread();
    let _no_drain = Locked::new();
    HSA.apply(Event::Close);
    queues::wait_until_unused();
}

/// For when HSA has been shut down, which destroys all executables and queues.
pub fn forget_everything() {
    *Locked::new().residents() = resident::Residents::new();
    queues::forget_all();
    faults::forget_all();
}
