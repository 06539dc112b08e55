//! Images on AMD GPUs. The HSA pass finds them all; the shadow pass is a second way to those that
//! clang 23 registered with HIP.

mod hsa_pass;
mod locked;
mod memory;
mod prefetched;
pub mod queues;
mod read_ahead;
mod resident;
pub mod saved;
mod shadow_pass;
pub mod table;

use crate::amd::bindings::hip::Hip;
use crate::amd::bindings::hsa::{Executable, Hsa};
use crate::amd::life_cycle::{Event, HSA, running};
use crate::failure::Result;
use crate::life_cycle::PROCESS;
use crate::log::note;
use crate::os::threads;
use crate::request::{Occasion, Request};
use crate::settings;
use crate::source::Source;
use hsa_pass::Summary;
use locked::Locked;
use prefetched::Prefetched;
use std::time::Instant;

pub struct Amd;

impl Source for Amd {
    fn is_started(&self) -> bool {
        Hsa::bound().is_some_and(Hsa::is_started)
    }

    fn wait(&self, occasion: Occasion, deadline: Instant) -> bool {
        if running().is_none() {
            return true;
        }
        // Only HIP can wait for the queues that we do not know. That would end a stream capture, so
        // it is done once, at exit.
        let needs_hip =
            !queues::knows_all() && occasion == Occasion::Exit && !PROCESS.get().is_exiting();
        queues::wait(occasion, deadline) && (!needs_hip || wait_through_hip(deadline))
    }

    fn drain(&self, request: &Request) -> bool {
        let summary = run_passes(request);
        // The drains that repeat are noted only when they find something.
        let repeats = request.occasion == Occasion::Periodic || PROCESS.get().is_exiting();
        if !repeats || summary.drained > 0 {
            summary.note();
        }
        !summary.has_failed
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

/// Waits for every GPU that HIP uses, and says whether they finished in time.
fn wait_through_hip(deadline: Instant) -> bool {
    let (Ok(gpus), Ok(hip)) = (gpus_that_hip_uses(), Hip::find()) else {
        return true;
    };
    let wait = move || {
        for gpu in gpus {
            if let Err(cause) = hip.select(&gpu).and_then(|()| hip.synchronize()) {
                note!("Cannot wait for the GPU at {gpu}: {cause}");
            }
        }
    };
    // A limit of zero asks for no wait at all.
    Instant::now() >= deadline || threads::run_aside(deadline, wait).is_some()
}

/// Their PCI addresses. They are known by HIP's own kernels, which it loads with its first queue on a GPU.
fn gpus_that_hip_uses() -> Result<Vec<String>> {
    let mut gpus = Vec::new();
    locked::if_running(|_, loader| {
        for executable in loader.executables()? {
            for object in loader.code_objects(executable)? {
                if loader
                    .symbol(&object, "__amd_rocclr_copyBuffer.kd")?
                    .is_some()
                {
                    gpus.push(loader.hsa().pci_address(object.agent())?);
                }
            }
        }
        Ok(())
    })?;
    Ok(gpus)
}

/// Drains an executable for the last time. It must be destroyed before the result is dropped.
pub fn retire(hsa: &'static Hsa, executable: Executable) -> impl Sized {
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
    locked.residents().forget(executable);
    locked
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
    let _no_drain = Locked::new();
    HSA.apply(Event::Close);
    queues::wait_until_unused();
}

/// For when HSA has been shut down, which destroys all executables and queues.
pub fn forget_everything() {
    *Locked::new().residents() = resident::Residents::new();
    queues::forget_all();
}
